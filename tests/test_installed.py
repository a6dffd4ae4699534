"""A real run, on Ray and MLflow, from a wheel installed outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

import gantune
from gantune.errors import UserError
from gantune.search.campaign import Orders
from gantune.search.config_file import read_config
from gantune.search.jobs import Slot
from gantune.search.preparation import prepare

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
RUN = "run examples/plugins.yaml --set data.assets=[EUR,GBP] --set models.garch-fingan={} --set search.epochs=6"


class Installation:
    def __init__(self, folder):
        self.folder, self.python = folder, folder / "env/bin/python"
        source = shutil.copytree(
            ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "build", "runs", "*.egg-info")
        )
        venv.create(folder / "env")
        pip = [sys.executable, "-m", "pip", "--quiet"]
        subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, source], check=True)
        subprocess.run([*pip, "--python", self.python, "install", "--no-deps", *folder.glob("*.whl")], check=True)
        # A plain path lends the dependencies, and leaves out the hook that points at the checkout.
        next(folder.glob("env/lib/*/site-packages")).joinpath("lent.pth").write_text(sysconfig.get_path("purelib"))
        shutil.move(source / "examples", folder)
        shutil.rmtree(source)

    def call(self, *command):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True, timeout=900)

    def gantune(self, arguments):
        return self.call(self.folder / "env/bin/gantune", *shlex.split(arguments))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("installed"))
    installation.first = installation.gantune(RUN)
    assert installation.first.returncode == 0, installation.first.stderr
    return installation


@pytest.fixture
def run(installed):
    return gantune.load(installed.folder / "runs/plugins")


def test_the_wheel_is_what_runs_and_adds_one_top_level_package(installed):
    found = installed.call(installed.python, "-c", "import gantune.search as search; print(search.__file__)")
    assert found.stdout.startswith(str(installed.folder / "env"))
    assert installed.call(installed.python, "-c", "import models").returncode == 1


def test_a_run_prints_a_comparison_and_the_reports_path_and_no_chatter(installed, run):
    assert installed.first.stderr == ""
    assert re.search(r"EUR +garch +0\.00", installed.first.stdout)
    assert installed.first.stdout.endswith(f"Report: {run.folder / 'report.html'}\n")
    assert "dense-gan" in (run.folder / "report.html").read_text(encoding="utf-8")


def test_plug_ins_are_searched_scored_and_logged(run):
    trials = run.trials
    assert trials.groupby(["asset", "model"]).size().tolist() == [3] * 6
    assert trials[["rmse", "crps", "ks", "alpha", "beta"]].notna().all(axis=None)
    assert trials["value"].equals(trials["interval"])
    assert run.results["interval"].notna().all()
    assert '<th scope="col">interval</th>' in (run.folder / "report.html").read_text(encoding="utf-8")
    client = MlflowClient(f"sqlite:///{run.folder / 'mlflow.db'}")
    logged = client.search_runs([client.get_experiment_by_name("plugins").experiment_id], "tags.stage = 'search'")
    assert sorted(each.data.metrics["interval"] for each in logged) == pytest.approx(sorted(trials["interval"]))
    assert {each.data.tags["model"] for each in logged} == {"dense-gan", "bilstm", "garch-fingan"}


@pytest.mark.parametrize("label", ["bilstm", "dense-gan", "garch-fingan"])
def test_a_trial_trained_again_outside_ray_gives_its_score(run, label):
    trial = run.trials.query("model == @label and state == 'complete'").iloc[-1]
    experiment = prepare(read_config(run.folder / "config.yaml").config, None)
    searched = experiment.spaces[label].searched
    order = Orders(experiment).trial(
        trial["asset"],
        label,
        int(trial["trial"]),
        {name: type(experiment.spaces[label].defaults[name])(trial[name]) for name in searched},
    )
    shared = {name: next(need.job.run(Slot(), {})).weights for name, need in order.needs.items()}
    *_, result = order.job.run(Slot(), shared)
    assert result.record["value"] == trial["value"]


def test_a_rerun_repeats_nothing(installed, run):
    journal = (run.folder / "journal.jsonl").read_bytes()
    assert "Resuming: 18/18 trials" in installed.gantune(RUN).stdout
    assert (run.folder / "journal.jsonl").read_bytes() == journal
    assert "complete, 18 of 18 trials done" in installed.gantune("status runs/plugins").stdout


def test_a_plug_in_is_imported_only_when_named(installed):
    refused = installed.gantune("forecast runs/plugins --model dense-gan")
    assert (refused.returncode, "--plugin" in refused.stderr) == (2, True)
    installed.gantune("forecast runs/plugins --model dense-gan --plugin examples/dense_gan.py --out next.csv")
    assert pd.read_csv(installed.folder / "next.csv")["var_99"].between(-0.1, 0).tolist() == [True, True]
    assert installed.gantune("report runs/plugins").returncode == 0


def test_changed_plug_in_code_is_refused(installed, run, tmp_path):
    edited = tmp_path / "dense_gan.py"
    edited.write_text((installed.folder / "examples/dense_gan.py").read_text().replace("Tanh", "ReLU"))
    plugins = [edited, installed.folder / "examples/interval_score.py"]
    with pytest.raises(UserError, match="plug-in code of `dense-gan` has changed"):
        gantune.run(run.folder / "config.yaml", out=run.folder, set={"plugins": plugins}, quiet=True)


def test_plan_counts_the_trials_and_stores_nothing(installed):
    assert re.search(r"36 trials: about \d+ min", installed.gantune("plan demo").stdout)
    assert not (installed.folder / "runs/demo").exists()
