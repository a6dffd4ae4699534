"""What the Python processes that a run starts on this machine have in common."""

import gc
import os
import sys
from importlib import import_module
from types import ModuleType


def same_imports() -> dict[str, str]:
    """Variables under which a child finds the modules that this process does."""
    return {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


def import_for_good(name: str) -> ModuleType:
    """A third of a large import's time goes on looking for garbage among objects that last as long as the process."""
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
