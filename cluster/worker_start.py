"""Imported by each worker of a private Ray as it starts, and by nothing else."""

import os

from .children import import_for_good
from .lean import HOME_VARIABLE, MODULE_VARIABLE

if MODULE_VARIABLE in os.environ:
    # Workers probe nothing, and get the real home back, with the caches that their libraries keep there.
    os.environ["HOME"] = os.environ.pop(HOME_VARIABLE)
    import_for_good(os.environ.pop(MODULE_VARIABLE))
