import numpy as np
import pytest
import torch
from effects import EFFECTS
from hypothesis import given
from hypothesis import strategies as st
from small_runs import as_prices, experiment_on, garch_prices, search_here

from gantune.models.base import Runtime
from gantune.models.garch_fingan import calendar_terms
from gantune.models.registry import find_model
from gantune.models.residual_gan import bend
from gantune.models.volatility_process import GarchFit
from gantune.search.conclusion import conclude


@given(st.lists(st.floats(-50, 50), min_size=4, max_size=4))
def test_bending_keeps_every_draws_rank(shape):
    assert (bend(torch.tensor([shape]), torch.linspace(-6, 6, 49)[None]).diff() > 0).all()


def test_the_calendar_marks_the_weekday_and_the_turn_of_the_year():
    terms = calendar_terms(np.array(["2023-12-22", "2023-12-23", "2024-01-02", "2024-01-03", "2024-01-05"], "M8[us]"))
    assert terms[:, 7].tolist() == [0, 1, 1, 0, 0]
    assert (terms[0] == terms[4]).all()


def test_untrained_it_is_filtered_historical_simulation_with_a_cautious_mean_and_skew():
    fitting, scored = experiment_on(garch_prices("A", rows=1500)).problems("A", "final")
    shared, draws = {"garch": GarchFit().run([fitting], Runtime())[0]}, []
    for name in ("fhs", "garch-fingan"):
        model = find_model("returns", name).build({}, Runtime())
        model.start(fitting, shared)
        draws.append(model.predict(scored, scored.origins, 0, precise=True).draws)
    np.testing.assert_allclose(draws[1].std(axis=1), draws[0].std(axis=1), rtol=0.01)
    assert np.abs(draws[1] - draws[0]).mean() < 0.05 * draws[0].std()


@pytest.mark.slow
def test_with_default_settings_it_learns_what_garch_cannot_see(tmp_path):
    """A smaller budget than the default, which only makes the test harder."""
    rng = np.random.default_rng(0)
    prices = as_prices({name: effect(3000, rng) for name, effect in EFFECTS.items()})
    budget = {"search": {"trials": 1, "epochs": 36}, "final": {"seeds": 1}}
    summary = conclude(search_here(prices, tmp_path, models=["garch-fingan"], **budget)).summary
    ours = summary.query("model == 'garch-fingan'")
    assert ours["verdict"].tolist() == ["better"] * 3
    assert ours["recommended"].all()
