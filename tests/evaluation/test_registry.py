import subprocess
import sys

import numpy as np
import pytest

from gantune.errors import UserError
from gantune.evaluation import registry
from gantune.evaluation.outcome import Outcome
from gantune.evaluation.registry import Undefined, metrics_for, register_metric, score

POINT_ONLY = Outcome(np.array([1.0, 2.0]), np.array([2.0, 2.0]))

pytestmark = pytest.mark.usefixtures("built_in_metrics")


def test_ks_is_an_objective_for_returns_only():
    assert [metrics_for(task)["ks"].objective for task in registry.TASKS] == [True, False, False]


@pytest.mark.parametrize("name", ["ks_point", "ks_p", "alpha", "beta", "leverage", "aparch_beta"])
def test_a_statistic_with_no_better_direction_is_no_objective(name):
    assert not metrics_for("returns")[name].objective


@pytest.mark.parametrize(("task", "own"), [("returns", {"crps", "tail"}), ("levels", set()), ("volatility", {"qlike"})])
def test_what_every_trial_reports(task, own):
    reported = {name for name, metric in metrics_for(task).items() if metric.every_trial}
    assert reported == {"rmse", "ks", "alpha", "beta"} | own


def test_a_plug_in_is_scored_like_a_built_in():
    @register_metric("hit_rate", tasks=("levels",), higher_is_better=True)
    def hit_rate(outcome):
        return (outcome.actual == outcome.point).mean()

    assert metrics_for("levels")["hit_rate"].higher_is_better
    assert "hit_rate" not in metrics_for("returns")
    assert score(POINT_ONLY, ["hit_rate"]) == ({"hit_rate": 0.5}, {})


def test_a_plug_in_loaded_again_replaces_itself():
    register_metric("mine")(lambda outcome: 1)
    register_metric("mine", tasks=("levels",))(lambda outcome: 2)
    assert score(POINT_ONLY, ["mine"])[0] == {"mine": 2}
    assert "mine" not in metrics_for("returns")


def test_a_missing_score_is_nan_with_a_reason():
    @register_metric("shy")
    def shy(outcome):
        raise Undefined("too few days")

    register_metric("wild")(lambda outcome: np.inf)
    values, reasons = score(POINT_ONLY, ["shy", "wild", "crps", "alpha", "mae"])
    assert np.isnan([values[name] for name in reasons]).all()
    assert reasons == {
        "shy": "too few days",
        "wild": "the result is not a finite number",
        "crps": "the model forecasts no distribution",
        "alpha": "the model has no GAN",
    }


def test_mistakes_are_named():
    with pytest.raises(UserError, match="'rmse' is built in"):
        register_metric("rmse")(lambda outcome: 0)
    with pytest.raises(UserError, match="Did you mean 'returns'"):
        register_metric("mine", tasks=("return",))
    with pytest.raises(UserError, match="Did you mean 'crps'"):
        score(POINT_ONLY, ["crsp"])


def test_workers_import_nothing_heavy():
    code = (
        "import sys, gantune.evaluation.risk, gantune.evaluation.metrics;"
        "print([m for m in ('arch', 'statsmodels', 'scipy.stats', 'pandas', 'torch') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
