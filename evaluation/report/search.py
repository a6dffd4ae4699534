"""The search over all assets: where the time went, which settings mattered, and what failed."""

import re
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from ..importance import effects
from ..verdicts import in_words
from .blocks import Cell, Column, Section, Table, decimals, duration, p_value, text_column
from .views import RunView, metric_title

TRIAL_STATES = ("complete", "pruned", "failed")
MOST_REASON_CHARACTERS = 400


def search(run: RunView) -> Section:
    objectives = in_words(map(metric_title, run.tables.objectives))
    return Section(
        "Whole search",
        f"Each asset and model is one study, which optimised {objectives} on the validation days. "
        "A pruned trial was stopped early because it trailed the others.",
        [_effort(run), _settings(run), failures(run.trials)],
    )


def _effort(run: RunView) -> Table:
    results = run.tables.results.reindex(columns=["model", "seconds"])
    rows: list[list[Any]] = []
    for model in run.searched:
        trials, final = (
            run.trials[run.trials["model"] == model],
            results["seconds"][results["model"] == model],
        )
        counts = [(trials["state"] == state).sum() for state in TRIAL_STATES]
        seconds = trials["wall_seconds"]
        rows.append([model, *counts, seconds.median(), seconds.sum(min_count=1), final.sum(min_count=1)])
    totals = [pd.Series(row[-2:], dtype=float).sum() for row in rows]
    for row, total in zip(rows, totals, strict=True):
        row += [total / (sum(totals) or np.nan), Cell(text="", bar=total / (sum(totals) or 1))]
    columns = [
        text_column("model"),
        *(Column(state, decimals(0), "trials") for state in TRIAL_STATES),
        *(Column(title, duration, "time") for title in ("median trial", "all trials", "final models")),
        Column("share", "{:.0%}".format, "time"),
        text_column("", group="time"),
    ]
    note = "Times add up over workers, and leave out baselines and shared fits."
    if seconds_in_all := run.tables.info.get("seconds"):
        note += f" The run took {duration(seconds_in_all)} by the clock."
    return Table("Trials and time", columns, rows, note)


def _settings(run: RunView) -> Table:
    rows = []
    for model in run.searched:
        trials = run.trials[(run.trials["model"] == model) & (run.trials["state"] != "failed")]
        found = effects(trials.assign(value=run.objective_sign * trials["value"]))
        for at, effect in enumerate(found):
            clear = effect.p_value < 0.05
            rows.append(
                [
                    Cell(model, text=None if at == 0 else ""),
                    effect.setting,
                    effect.explained,
                    Cell(text="", bar=effect.explained),
                    effect.p_value,
                    effect.best if clear else Cell(text="no clear effect", tone="muted"),
                    effect.worst if clear else "",
                ]
            )
    columns = [
        text_column("model"),
        text_column("setting"),
        Column("explains", "{:.0%}".format),
        text_column(""),
        Column("p", p_value),
        text_column("did best"),
        text_column("did worst"),
    ]
    note = (
        "The share of the variance in trials' ranks within their studies that each setting explains alone. "
        "A search that adapts tries good values together, so read these as leads, not causes."
    )
    return Table("Which settings mattered", columns, rows, note, "setting-effects")


def failures(trials: pd.DataFrame) -> Table:
    """Failed trials by model and reason. Reasons that differ only in their numbers count as one."""
    failed = trials[trials["state"] == "failed"]
    reasons = failed["error"].fillna("no reason was recorded").astype(str)
    kinds = reasons.map(lambda reason: re.sub(r"\d[\d.e+-]*", "0", reason))
    rows = [
        [model, len(own), in_words(own["asset"].unique()), reasons[own.index[0]][:MOST_REASON_CHARACTERS]]
        for (model, _), own in failed.groupby([failed["model"], kinds], sort=False)
    ]
    columns = [
        text_column("model"),
        Column("trials", decimals(0)),
        text_column("assets"),
        text_column("reason"),
    ]
    return Table(
        "Failed trials", columns, sorted(rows, key=itemgetter(1), reverse=True), "A failed trial can never win."
    )
