"""Loading users' code. `test_installed.py` takes the examples through a real run."""

import subprocess
import sys

import pytest
from small_runs import experiment_on, garch_prices, search_here

from gantune.errors import UserError
from gantune.search.plugins import code_hashes, load_plugins, send_plugins_by_value

PRICES = garch_prices("A")
METRIC = "import gantune\n@gantune.register_metric('{0}')\ndef {0}(outcome):\n    return {1}\n"
MODEL = """
import gantune
from gantune.models.historical import Historical
@gantune.register_model("{0}")
class Mine(Historical):
    version = {1}
"""
LEVELS_MODEL = """
import numpy as np
import gantune
@gantune.register_model("mean-level", task="levels")
class MeanLevel(gantune.Model):
    def start(self, problem, shared):
        self.mean = problem.target[problem.origins].mean(keepdims=True)
    def predict(self, problem, origins, seed, precise):
        return gantune.Prediction(np.repeat(self.mean, len(origins)))
    def state(self):
        return {"mean": self.mean}
    def restore(self, state):
        self.mean = state["mean"]
"""


def hashes(plugins, models=("fhs",)):
    experiment = experiment_on(PRICES, plugins=plugins, models=list(models))
    return code_hashes({label: space.spec for label, space in experiment.spaces.items()}, experiment.metrics)


def test_a_metric_does_not_depend_on_a_model_in_its_file_or_on_whether_that_is_searched(tmp_path):
    plugin = tmp_path / "both.py"
    plugin.write_text(MODEL.format("neighbour", 1) + METRIC.format("shared", 1))
    without, before = hashes([plugin]), hashes([plugin], ["neighbour"])
    plugin.write_text(MODEL.format("neighbour", 2) + METRIC.format("shared", 1))
    after = hashes([plugin], ["neighbour"])
    assert without["metrics"] == before["metrics"] == after["metrics"] != {}
    assert before["models"] != after["models"]


def test_a_metric_that_its_file_no_longer_has_is_not_scored(tmp_path):
    plugin = tmp_path / "renamed.py"
    for name in ("old_name", "new_name"):
        plugin.write_text(METRIC.format(name, 1))
        assert list(hashes([plugin])["metrics"]) == [name]


def test_a_packages_modules_are_part_of_it_and_edits_take_effect(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_lab").mkdir()
    (tmp_path / "my_lab/__init__.py").write_text("from . import parts\n")
    seen = []
    for value in (1, 22):
        (tmp_path / "my_lab/parts.py").write_text(MODEL.format("packaged", value) + METRIC.format("inner", value))
        assert experiment_on(PRICES, plugins=["my_lab"]).metrics["inner"].function(None) == value
        seen.append(hashes(["my_lab"], ["packaged"]))
    assert all(seen[0][kind] != seen[1][kind] for kind in ("models", "metrics"))
    assert "inner" not in experiment_on(PRICES).metrics


def test_a_module_beside_the_file_is_part_of_it_and_travels_with_it(tmp_path):
    from ray import cloudpickle

    plugin, seen = tmp_path / "main.py", []
    plugin.write_text("import my_layers\n" + METRIC.format("helped", "my_layers.value()"))
    for value in (1, 22):
        (tmp_path / "my_layers.py").write_text(f"def value(): return {value}")
        seen.append(hashes([plugin]))
    assert seen[0] != seen[1]
    metric = experiment_on(PRICES, plugins=[plugin]).metrics["helped"]
    send_plugins_by_value()
    worker = [sys.executable, "-c", "import pickle, sys; print(pickle.load(sys.stdin.buffer)(None))"]
    assert subprocess.check_output(worker, input=cloudpickle.dumps(metric.function)).strip() == b"22"


def test_a_fault_is_named_with_its_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "faulty.py").write_text("import gantune\ngantune.register_modle('typo')\n")
    with pytest.raises(UserError, match=r"faulty.py failed to load at line 2: AttributeError"):
        load_plugins(["./faulty.py"])
    with pytest.raises(UserError, match="no plug-in file"):
        load_plugins(["absent.py"])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (METRIC.format("loss", 1), "a column 'loss' already"),
        (MODEL.format("plain", 1) + "    class Settings: units: int = 1", "must be a dataclass"),
        (MODEL.format("bare", 1) + "    Settings = make_dataclass('Settings', ['units'])", "as each default"),
    ],
    ids=["taken name", "no dataclass", "no default"],
)
def test_what_could_not_be_stored_is_refused_until_it_is_mended(tmp_path, code, message):
    plugin = tmp_path / "unfit.py"
    plugin.write_text(f"from dataclasses import make_dataclass\n{code}")
    with pytest.raises(UserError, match=message):
        load_plugins([str(plugin)])
    plugin.write_text(METRIC.format("mended", 1))
    assert list(hashes([plugin])["metrics"]) == ["mended"]


def test_a_model_of_levels_needs_only_the_public_names(tmp_path):
    plugin = tmp_path / "mean_level.py"
    plugin.write_text(LEVELS_MODEL)
    config = {"task": "levels", "plugins": [plugin], "models": ["mean-level"], "final": {"seeds": 1}}
    folder = search_here(PRICES, tmp_path / "run", search={"trials": 1}, **config)
    assert folder.journal.find("final", "A", "mean-level", 0)["state"] == "complete"
