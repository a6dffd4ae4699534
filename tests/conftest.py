import os
from collections import defaultdict
from pathlib import Path
from statistics import mean

import pytest
from hypothesis import settings

# Each core has a test worker. NumPy and torch read these on import.
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Slow files first, so that quick ones are left to even out the workers. A file's tests keep their order."""
    slow = defaultdict(list)
    for item in items:
        slow[item.path].append(item.get_closest_marker("slow") is not None)
    share = {path: mean(marks) for path, marks in slow.items()}
    items.sort(key=lambda item: -share[item.path])


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("GANTUNE_TEST_DATA")
    if not folder:
        pytest.skip("set GANTUNE_TEST_DATA to the folder of reference data, which may not be redistributed")
    return Path(folder)


@pytest.fixture
def built_in_metrics(monkeypatch):
    """A registry of this test's own, without the plug-ins that earlier tests have loaded."""
    from gantune.evaluation import registry

    def built_in(task):
        metrics = registry.metrics_for(task).items()
        return {name: metric for name, metric in metrics if metric.function.__module__ == registry.BUILT_INS}

    monkeypatch.setattr(registry, "_by_task", {task: built_in(task) for task in registry.TASKS})
