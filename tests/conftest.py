import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("GANTUNE_TEST_DATA")
    if not folder:
        pytest.skip("set GANTUNE_TEST_DATA to the folder of reference data, which may not be redistributed")
    return Path(folder)
