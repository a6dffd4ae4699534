"""What a series remembers before its test period: ACF, PACF, a unit root and a GARCH fit."""

import warnings

import numpy as np
import pandas as pd

from ..memory import usable_lags
from ..unit_roots import unit_root_statistics
from .blocks import Block, Cell, Column, Note, Section, Table, decimals, p_value, text_column
from .charts import Axis, Chart, Layer
from .leaderboard import Z_95
from .views import AssetView

LAGS = 40
MOST_GARCH_ROWS = 20_000
GARCH_TERMS = {
    "mu": "mean μ",
    "omega": "constant ω",
    "alpha[1]": "reaction α",
    "beta[1]": "persistence β",
    "nu": "degrees of freedom",
}


def dependence(asset: AssetView) -> Section:
    levels = asset.tables.task == "levels"
    what = "changes" if levels else "log returns"
    values, changes = (series[series.index < asset.splits["test"]] for series in (asset.prices, asset.changes))
    remembered = {"values": values, what: changes} if levels else {what: changes, f"absolute {what}": changes.abs()}
    blocks: list[Block] = []
    if usable_lags(len(changes)) and np.ptp(changes) > 0:
        blocks += [chart for name, series in remembered.items() for chart in _correlograms(name, series.to_numpy())]
        blocks += [_unit_roots({"values" if levels else "prices": values, what: changes})]
        blocks += _garch(changes.iloc[-MOST_GARCH_ROWS:], what)
    return Section("Dependence", "What there is to learn from the asset's own past, before the test period.", blocks)


def _correlograms(name: str, series: np.ndarray) -> list[Chart]:
    from statsmodels.tsa.stattools import acf, levinson_durbin

    if not np.ptp(series) > 0:
        return []
    lags = np.arange(1, usable_lags(len(series), LAGS) + 1)
    correlations = acf(series, nlags=len(lags))
    partial = levinson_durbin(correlations, len(lags), isacov=True)[2]
    edge = np.full(len(lags), Z_95 / np.sqrt(len(series)))
    chance = Layer("band", lags, -edge, "95% of independent noise", "guide", high=edge)
    return [
        Chart(
            f"{title} of {name}",
            note,
            Axis("lag", "count"),
            Axis("correlation"),
            [chance, Layer("bars", lags, heights[1:], colour="model")],
            width=3,
        )
        for title, note, heights in (
            ("ACF", "The correlation with earlier rows.", correlations),
            ("PACF", "What each lag adds to the shorter ones.", partial),
        )
    ]


def _unit_roots(series: dict[str, pd.Series]) -> Table:
    from statsmodels.tsa.adfvalues import mackinnonp

    rows = []
    for name, values in series.items():
        statistic = unit_root_statistics(values.to_numpy())[0]
        chance = mackinnonp(statistic) if np.isfinite(statistic) else np.nan
        reading = "" if np.isnan(chance) else "reverts to a mean" if chance < 0.05 else "may wander like a random walk"
        rows.append([name, statistic, chance, reading])
    columns = [text_column("series"), Column("ADF", decimals(2)), Column("p", p_value), text_column("at 5%")]
    return Table("Augmented Dickey-Fuller test", columns, rows, "With a constant, and lags chosen by AIC.")


def _garch(changes: pd.Series, what: str) -> list[Block]:
    from arch import arch_model

    scale = float(changes.std())
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        fit = arch_model(changes.to_numpy() / scale, dist="t", rescale=False).fit(disp="off", show_warning=False)
        try:
            errors, chances = fit.std_err, fit.pvalues
        except np.linalg.LinAlgError:
            errors = chances = fit.params * np.nan
    if fit.convergence_flag:
        return [Note(f"GARCH(1,1) does not converge on these {what}.", "warn")]
    units = {"mu": scale, "omega": scale**2}
    rows = [
        [
            title,
            *(column[name] * units.get(name, 1) for column in (fit.params, errors)),
            fit.params[name] / (errors[name] or np.nan),
            Cell(chances[name]),
        ]
        for name, title in GARCH_TERMS.items()
    ]
    columns = [Column("estimate"), Column("standard error"), Column("t", decimals(2)), Column("p", p_value)]
    note = "The errors follow Student's t. With α + β near 1, shocks to volatility fade slowly."
    curves = (
        ("GARCH volatility", "One step ahead.", "volatility", scale * fit.conditional_volatility),
        ("Standardised residuals", "If GARCH fits, they show no clusters.", "residual", fit.std_resid),
    )
    return [
        Table(f"GARCH(1,1) of the {what}", [text_column("parameter"), *columns], rows, note),
        *(
            Chart(
                title, hint, Axis(scale="date"), Axis(axis), [Layer("threads", changes.index, y, "", "real")], width=3
            )
            for title, hint, axis, y in curves
        ),
    ]
