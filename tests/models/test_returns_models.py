"""One suite for every model of task `returns`."""

from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pytest
from small_runs import experiment_on, garch_prices

from gantune.models.base import Runtime
from gantune.models.hardware import prepare_runtime
from gantune.models.registry import find_model
from gantune.models.returns import midpoints, select
from gantune.models.simulation import run_paths

NETWORKS = ["lstm", "bilstm", "fingan-lstm", "fingan-bilstm", "garch-fingan"]
GARCH_FAMILY = ["garch", "gjr-garch", "aparch", "fhs"]
MODELS = [*NETWORKS, "historical", *GARCH_FAMILY]
PRICES = garch_prices("A", rows=500)


@cache
def problems():
    return experiment_on(PRICES).problems("A", "final")


@cache
def shared_fit(fit):
    return fit.run([problems()[0]], Runtime())[0]


def started(name, runtime, **settings):
    spec = find_model("returns", name)
    model = spec.build(settings, runtime)
    model.start(problems()[0], {key: shared_fit(fit) for key, fit in spec.shared_fits(settings).items()})
    return model


def train(name, seed=0, between=lambda model: None):
    settings = {"shrinkage": 0.0} if name == "garch-fingan" else {}
    model = started(name, prepare_runtime(seed), **settings)
    for _ in islice(model.epochs(), 2):
        model.settle()
        between(model)
    return model


trained = cache(train)


def predict(model, problem=None, days=slice(3), precise=True):
    problem = problem or problems()[1]
    return model.predict(problem, problem.origins[days], 7, precise)


@pytest.mark.parametrize("name", MODELS)
def test_forecasts_are_sorted_draws_in_real_units(name):
    prediction = predict(trained(name))
    assert prediction.point.shape == (3,)
    assert prediction.draws.shape == (3, 1000)
    assert prediction.trajectories.shape == (100, 3)
    assert (np.diff(prediction.draws) >= 0).all()
    assert 1e-5 < prediction.draws.std() < 0.05


@pytest.mark.parametrize("name", NETWORKS)
def test_the_seed_alone_decides_the_weights_even_with_validation_between_epochs(name):
    expected = predict(trained(name), precise=False).draws
    again = train(name, between=lambda model: predict(model, precise=False))
    np.testing.assert_array_equal(predict(again, precise=False).draws, expected)
    assert not np.array_equal(predict(train(name, seed=1), precise=False).draws, expected)


@pytest.mark.parametrize("name", MODELS)
def test_a_restored_model_forecasts_the_same(name):
    model = trained(name)
    restored = type(model)(model.settings, Runtime())
    restored.restore(model.state())
    for field in ("point", "draws", "trajectories"):
        np.testing.assert_array_equal(getattr(predict(restored), field), getattr(predict(model), field))


@pytest.mark.parametrize("name", MODELS)
def test_a_days_forecast_does_not_depend_on_which_others_are_asked_for(name):
    alone = predict(trained(name), days=slice(2, 3))
    np.testing.assert_allclose(alone.draws[0], predict(trained(name)).draws[2], atol=1e-7)


@pytest.mark.parametrize("name", MODELS)
def test_a_shock_changes_no_forecast_for_its_own_day_and_raises_garchs_for_the_next(name):
    experiment, scored = experiment_on(PRICES), problems()[1]
    day = scored.target_dates[scored.origins[1]]
    shocked = PRICES.mul(np.where(PRICES.index >= day, np.exp(-0.1), 1), axis=0)
    after_shock = experiment.task.scoring(shocked, "A", experiment.splits["A"].test, None)
    before, after = predict(trained(name)), predict(trained(name), after_shock)
    np.testing.assert_array_equal(after.draws[:2], before.draws[:2])
    np.testing.assert_array_equal(after.point[:2], before.point[:2])
    if name in GARCH_FAMILY:
        assert after.draws[2].std() > (1.5 if name == "garch" else 1) * before.draws[2].std()


@pytest.mark.parametrize("name", MODELS)
def test_a_simulation_step_gives_the_context_that_real_data_would(name):
    model, scored = train(name), problems()[1]
    if hasattr(model, "process"):
        model.simulated_process = model.process
    today, tomorrow = (model.context(scored, scored.origins[[day]]) for day in (0, 1))
    stepped = model.advance(today, scored.target[scored.origins[:1]], scored.target_dates[scored.origins[1]])
    assert stepped.keys() == tomorrow.keys()
    for key in tomorrow:
        np.testing.assert_allclose(stepped[key], tomorrow[key], rtol=1e-5)


@pytest.mark.parametrize("name", ["garch", "fhs", "garch-fingan", "fingan-lstm"])
def test_drawing_by_rank_keeps_the_models_own_distribution(name):
    model, scored, rng = trained(name), problems()[1], np.random.default_rng(0)
    context = select(model.context(scored, scored.origins[:1]), np.zeros(600, int))
    by_rank, free = model.draw_at(context, midpoints(600), rng), model.sample(context, 5, rng)
    assert np.corrcoef(by_rank.argsort().argsort(), np.arange(600))[0, 1] > 0.9
    np.testing.assert_allclose(
        np.quantile(by_rank, [0.1, 0.5, 0.9]), np.quantile(free, [0.1, 0.5, 0.9]), atol=0.2 * free.std()
    )


def test_resampled_residuals_cannot_make_a_simulation_explode():
    model, fitting = train("fhs"), problems()[0]
    model.process = replace(model.process, rise=0.45, fall=0.45, beta=0.9)
    dates = np.arange(3001).astype("datetime64[D]")
    paths = np.array(list(run_paths(model, fitting, dates, 100, np.random.default_rng(0))))
    assert 0.5 < paths[-1000:].std() / fitting.series.std() < 1.5


@pytest.mark.parametrize(
    ("name", "settings"),
    [(name, {}) for name in NETWORKS] + [("fingan-bilstm", {"aux_loss": "l1", "generator_layers": 3})],
)
def test_networks_train_on_the_meta_device(name, settings):
    """A stray CPU tensor or a host sync raises there."""
    losses = next(started(name, Runtime(device="meta"), window=2, batch_size=512, **settings).epochs())
    assert losses
    assert all(loss.is_meta for loss in losses.values())
