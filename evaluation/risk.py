"""Value at risk, expected shortfall and calibration. VaR and ES are returns, so losses are negative."""

from collections.abc import Sequence

import numpy as np

from .backtests import coverage_p_values
from .losses import draws_of
from .outcome import Outcome
from .samples import in_chunks, lower_tail_mean, quantiles

STORED_PERCENTILES = (1, 5, 25, 50, 75, 95, 99)


def level_name(level: float) -> str:
    """How a level appears in column names: 0.975 is 97.5."""
    return f"{100 * level:.10g}"


def breach_probability(level: float) -> float:
    return round(1 - level, 12)


def var_and_es(ascending: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's quantile at 1 - level, and the mean of the returns below it."""
    probability = breach_probability(level)
    return quantiles(ascending, [probability])[:, 0], lower_tail_mean(ascending, probability)


def distribution_columns(draws: np.ndarray, levels: Sequence[float]) -> dict[str, np.ndarray]:
    """Each day's quantiles, VaR and ES, from draws that ascend along each row."""
    stored = quantiles(draws, np.array(STORED_PERCENTILES) / 100)
    columns = {f"q{percent:02}": column for percent, column in zip(STORED_PERCENTILES, stored.T, strict=True)}
    for level in levels:
        name = level_name(level)
        columns[f"var_{name}"], columns[f"es_{name}"] = var_and_es(draws, level)
    return columns


def pit(outcome: Outcome) -> np.ndarray:
    """Each day's probability integral transform: the actual's mid-rank among the draws, within (0, 1).

    It is uniform when the forecast distributions are right (Diebold, Gunther and Tay, 1998).
    """

    def mid_ranks(rows: np.ndarray, actual: np.ndarray) -> np.ndarray:
        below, not_above = (rows < actual[:, None]).sum(axis=1), (rows <= actual[:, None]).sum(axis=1)
        return (below + not_above + 1) / (2 * (rows.shape[1] + 1))

    return in_chunks(mid_ranks, draws_of(outcome), outcome.actual)


def risk_scores(outcome: Outcome, levels: Sequence[float]) -> dict[str, float]:
    """Backtests of the one-day VaR, the VaR and ES of all generated returns together, and calibration.

    `pit_p` is the p-value of a KS test that the PIT is uniform. An outcome with no draws has no scores.
    """
    from scipy.stats import kstest

    if outcome.draws is None:
        return {}
    generated = outcome.draws if outcome.trajectories is None else outcome.trajectories
    generated = np.sort(generated, axis=None)[None]
    scores: dict[str, float] = {}
    for level in levels:
        name = level_name(level)
        breached = outcome.actual < var_and_es(outcome.draws, level)[0]
        kupiec, christoffersen = coverage_p_values(breached, breach_probability(level))
        var, es = var_and_es(generated, level)
        scores |= {
            f"breach_rate_{name}": float(breached.mean()),
            f"kupiec_p_{name}": kupiec,
            f"christoffersen_p_{name}": christoffersen,
            f"generated_var_{name}": float(var[0]),
            f"generated_es_{name}": float(es[0]),
        }
    return scores | {"pit_p": float(kstest(pit(outcome), "uniform").pvalue)}
