"""Run every command and Python example in the manual's code blocks, except those listed in `NOT_RUN`.

They run in this process, without Ray. A search is checked as written, and then cut to one short trial.
"""

import re
import shlex
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import MagicMock

import mlflow
import pytest
from manual import PAGES, ROOT, SHELLS, code_blocks, commands_in
from small_runs import drain, garch_prices
from typer.testing import CliRunner

from gantune.cli import app
from gantune.search import pipeline, preparation

pytestmark = pytest.mark.slow

NOT_RUN = {
    r"^(make|git|pip|source|cd|python3? -m venv) ": "sets up the environment that this test runs in",
    r"^ray |^gantune fetch |--address ": "needs a cluster; tests/cluster starts one",
    r"^(export )?[A-Z_]+=": "a variable that describes a cluster, a server or outside data",
    r"^gantune ui ": "serves until it is stopped; tests/search/test_mirror.py starts it",
    r"^(\S*/)?python3? benchmarks/": "a benchmark",
    r"yahoo": "needs Yahoo Finance, or prices from it",
    r"panel\.csv|brent\.csv|sydney_temperature\.csv|\$BRENT": "needs prices that may not be redistributed",
    r"^Read prices\.csv:": "is output",
}
NOT_CODE = {"yaml": "test_docs.py checks it", "text": "is output"}
SHORT = {"search": {"method": "optuna", "trials": 1, "epochs": 1}, "final": {"seeds": 1}}


def runs_here(code):
    return not any(re.search(pattern, code, re.MULTILINE) for pattern in NOT_RUN)


def examples(page):
    for language, code in code_blocks(page):
        if language in SHELLS:
            yield from (("sh", command) for command in commands_in(code) if runs_here(command))
        elif language not in NOT_CODE and runs_here(code):
            yield language, code


def run_command(command):
    program, *words = shlex.split(command, comments=True)
    assert program == "gantune", f"List `{command}` in NOT_RUN with its reason, or mark its block as `text`."
    file = words[-1] if words[-2:-1] == [">"] else None
    result = CliRunner().invoke(app, words[:-2] if file else words, catch_exceptions=False)
    assert result.exit_code == 0, f"{command}\n{result.output}"
    if file:
        Path(file).write_text(result.stdout, encoding="utf-8")


@contextmanager
def working_in(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.setattr(pipeline, "execute", lambda schedule, *rest: drain(schedule))
        patch.setattr("gantune.search.refit.execute", pipeline.execute)
        patch.setattr("gantune.search.scoring.FREE_STEPS", 100)
        yield patch


def prepare_one_trial(config, *rest, prepare=preparation.prepare):
    whole = prepare(config, *rest)
    config = whole.config.model_copy(deep=True)
    config.data.assets, config.models = whole.assets[:1], dict([next(iter(config.models.items()))])
    for section, values in SHORT.items():
        setattr(config, section, getattr(config, section).model_copy(update=values))
    return prepare(config, *rest)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """What the manual takes for granted: a clone, a price file, and the run that `make run` leaves."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "examples", folder / "examples")
    close = garch_prices("A")["A"]
    bars = {"Open": close.shift().bfill(), "High": close * 1.1, "Low": close * 0.9, "Close": close}
    for name in ("prices.csv", "newer.csv"):
        close.to_frame()[[]].assign(**bars).to_csv(folder / name, date_format="%d/%m/%Y")
    with working_in(folder):
        run_command(
            "gantune run demo --set data.assets=[EUR,GBP] --set data.start=2023-01-01 --set final.seeds=1 "
            "--set 'models={garch-fingan: {pretrain: false}}' --set search.trials=1 --set search.epochs=1"
        )
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, project, tmp_path):
    variables = {}
    with working_in(shutil.copytree(project, tmp_path / "project")) as patch:
        patch.setattr(preparation, "prepare", prepare_one_trial)
        patch.setattr(pipeline, "MirrorProcess", MagicMock(**{"return_value.__exit__.return_value": False}))
        try:
            for language, code in examples(page):
                assert language in ("sh", "python"), f"Nothing runs a `{language}` block."
                if language == "sh":
                    run_command(code)
                else:
                    exec(compile(code, page.name, "exec"), variables)
        finally:
            mlflow.set_tracking_uri(None)
