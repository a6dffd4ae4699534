"""The tables of the FINGAN-BiLSTM paper, for this run's assets and models."""

from dataclasses import replace

import pandas as pd

from ..risk import level_name
from .blocks import Column, Section, Table, decimals, p_value, text_column
from .scores import score_table
from .views import RunView

REAL_FACTS = ["alpha", "beta", "leverage", "aparch_beta", "aparch_gamma"]
FOUR = decimals(4)


def return_tables(run: RunView) -> Section:
    assets, levels = run.tables.assets, [level_name(level) for level in run.tables.risk_levels]
    real = pd.DataFrame([run.digests[name].test_facts for name in assets], index=assets).reindex(
        columns=REAL_FACTS + [f"{measure}_{name}" for name in levels for measure in ("var", "es")]
    )

    def beside_real(metric: str, file: str, title: str, note: str, places: int = 4) -> Table:
        values = real[metric.removeprefix("generated_")]
        return replace(score_table(run, metric, title, note, values, format=decimals(places)), file=file)

    ks_point = score_table(run, "ks_point", "KS distance of the point forecasts", format=FOUR)
    median, fits = "The median over paths.", "The median of three paths' quasi-maximum-likelihood fits."
    tables = [
        score_table(run, "crps", "CRPS"),
        score_table(run, "tail", "Quantile loss in the tails"),
        score_table(run, "rmse", "RMSE of the point forecasts"),
        score_table(run, "ks", "KS distance from the real returns", "The mean over paths.", format=FOUR),
        score_table(run, "ks_p", "KS test's p-value", median, format=p_value),
        replace(
            ks_point,
            rows=[[replace(cell, tone="") for cell in row] for row in ks_point.cells()],
            note="Lower is not better: repeating yesterday's return scores nearly zero.",
        ),
        Table(
            "Tail exponent α and decay exponent β of the real test returns",
            [text_column("asset"), Column("α", FOUR), Column("β", FOUR)],
            [[run.link(name), *real.loc[name, ["alpha", "beta"]]] for name in assets],
            file="real-exponents",
            folded=True,
        ),
        beside_real("alpha", "tail-exponent", "Tail exponent α", median),
        beside_real("beta", "clustering-exponent", "Decay exponent β of volatility clustering", median),
        beside_real("leverage", "leverage", "Leverage L(k), the mean over lags 1 to 10", median),
        *(
            beside_real(
                f"generated_{measure}_{name}",
                f"{title.replace(' ', '-')}-{name}",
                f"{name}% {title}",
                "Of all test days together, as a log return.",
                places=5,
            )
            for name in levels
            for measure, title in (("var", "value at risk"), ("es", "expected shortfall"))
        ),
        beside_real("aparch_beta", "aparch-beta", "APARCH persistence β", fits),
        beside_real("aparch_gamma", "aparch-gamma", "APARCH asymmetry γ", fits),
        *(score_table(run, name, f"Test {name}") for name in run.plugin_metrics),
    ]
    return Section(
        "Tables",
        "Test scores, as means over seeds. They include Tables 3 to 8 of the FINGAN-BiLSTM paper, "
        "with baselines beside them. Each is also in the folder tables/, as CSV and LaTeX.",
        tables,
    )
