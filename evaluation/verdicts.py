"""The run's verdict in plain sentences."""

from collections.abc import Iterable

import pandas as pd

from .pooling import pooled
from .summary import summarise
from .tables import RunTables

LOSS_NAMES = {"crps": "CRPS", "mse": "squared error", "qlike": "QLIKE"}
GARCH_FAMILY = {"garch", "gjr-garch", "aparch", "fhs"}
MOST_NAMED = 6


def headline(tables: RunTables, over_assets: pd.DataFrame | None = None) -> list[str]:
    """The answer first, then the pooled verdict, what to use, and what failed.

    `over_assets` is `pooled(tables)`, for a caller that already has it.
    """
    summary = summarise(tables) if tables.summary is None else tables.summary
    if not (summary["state"] == "complete").any():
        return ["No model has a test result, so there is no verdict.", *_caveats(summary)]
    judged = summary[~summary["baseline"] & summary["verdict"].notna()]
    if judged.empty:
        sentences = ["No searched model could be compared with a baseline, so there is no verdict."]
    else:
        over_assets = pooled(tables) if over_assets is None else over_assets
        sentences = _by_asset(tables, judged, over_assets) + _hollow_wins(summary) + _over_assets(tables, over_assets)
    return sentences + _advice(tables, summary) + _caveats(summary)


def in_words(names: Iterable[str]) -> str:
    """'a, b and c', cut short when there are many."""
    names = list(names)
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def gap_in_words(relative_loss: float) -> str:
    if relative_loss >= 3:
        return f"{relative_loss:,.1f} times as high"
    gap = abs(relative_loss - 1)
    return f"{gap:.{2 if gap < 0.01 else 1}%} {'lower' if relative_loss < 1 else 'higher'}"


def _on_assets(rows: pd.DataFrame, assets: int) -> str:
    """'a and b on all 3 assets; c on X and Y'."""
    models_on: dict[tuple[str, ...], list[str]] = {}
    for model, names in rows.groupby("model", sort=False)["asset"]:
        models_on.setdefault(tuple(names), []).append(str(model))
    return "; ".join(
        f"{in_words(models)} on " + (f"all {assets} assets" if len(names) == assets > 2 else in_words(names))
        for names, models in sorted(models_on.items(), key=lambda item: -len(item[0]))
    )


def _by_asset(tables: RunTables, judged: pd.DataFrame, over_assets: pd.DataFrame) -> list[str]:
    assets = judged["asset"].nunique()
    rivals = set(judged["reference"])
    rival = "the best baseline"
    if tables.task == "returns" and rivals <= GARCH_FAMILY:
        rival = "the best GARCH baseline"
    elif len(rivals) == 1:
        rival = f"the best baseline, {rivals.pop()},"
    elif tables.task == "returns":
        rival = "the best GARCH or historical baseline"
    better, worse = (judged[judged["verdict"] == verdict] for verdict in ("better", "worse"))
    if len(better):
        share = f"{better['asset'].nunique()} of {assets} assets" if assets > 1 else judged["asset"].iloc[0]
        winners = _on_assets(better, assets) if assets > 1 else in_words(better["model"])
        sentences = [f"A searched model beat {rival} on {share}.", f"Better beyond chance: {winners}."]
    else:
        where = f"any of the {assets} assets" if assets > 2 else " or ".join(judged["asset"].unique())
        wins_pooled = (over_assets["verdict"][~over_assets["baseline"]] == "better").any() and assets > 1
        sentences = [f"No searched model beat {rival} on {where}{' taken alone' if wins_pooled else ''}."]
    if len(worse):
        sentences.append(f"Worse beyond chance: {_on_assets(worse, len(tables.assets))}.")
    return sentences


def _hollow_wins(summary: pd.DataFrame) -> list[str]:
    """Validation may pick a reference that another baseline beats too, and then the win is not the model's."""
    winners = summary[summary["verdict"] == "better"].sort_values("loss")
    best = winners[~winners["baseline"]].drop_duplicates("asset").set_index("asset")
    rivals = winners[winners["baseline"]].drop_duplicates("asset")
    within_error = (best["relative_loss"] + best["relative_se"]).reindex(rivals["asset"]).to_numpy()
    rivals = rivals[rivals["relative_loss"] <= within_error]
    if rivals.empty:
        return []
    return [
        f"But another baseline did about as well or better on test: {_on_assets(rivals, summary['asset'].nunique())}."
    ]


def _over_assets(tables: RunTables, over_assets: pd.DataFrame) -> list[str]:
    judged = over_assets[~over_assets["baseline"] & over_assets["verdict"].notna()]
    judged = judged[judged["assets"] > 1]
    if judged.empty:
        return []
    winners = judged[judged["verdict"] == "better"]
    best = (winners if len(winners) else judged).sort_values("relative_loss").iloc[0]
    meaning = {
        "better": "which is more than chance",
        "inconclusive": "which could be chance",
        "worse": "which is worse beyond chance",
    }[best["verdict"]]
    scope = "all assets" if best["assets"] == len(tables.assets) else f"{best['assets']} assets"
    sentence = (
        f"Pooled over {scope}, the best searched model is {best['model']}: against the best baselines its "
        f"test {LOSS_NAMES[tables.loss]} is {gap_in_words(best['relative_loss'])}, {meaning}."
    )
    rivals = over_assets[over_assets["baseline"] & (over_assets["assets"] == best["assets"])]
    if best["relative_loss"] < 1 and (rivals["relative_loss"] < 1).any():
        rival = rivals.sort_values("relative_loss").iloc[0]
        sentence += f" That of the baseline {rival['model']} is {gap_in_words(rival['relative_loss'])}."
    return [sentence]


def _advice(tables: RunTables, summary: pd.DataFrame) -> list[str]:
    chosen = summary[summary["recommended"]]
    if chosen.empty:
        return []
    sentences = [f"Recommended, from validation alone: {_on_assets(chosen, len(tables.assets))}."]
    regretted = chosen[chosen["verdict"] == "worse"]
    if len(regretted):
        where = in_words(regretted["asset"])
        sentences.append(f"On {where}, the recommended model then did worse than the best baseline on test.")
    return sentences


def _caveats(summary: pd.DataFrame) -> list[str]:
    assets = summary["asset"].nunique()
    failed, sentences = summary[summary["state"] == "failed"], []
    if failed["baseline"].any():
        baselines = _on_assets(failed[failed["baseline"]], assets)
        sentences.append(f"Baselines that failed to fit, and so count as neither beaten nor best: {baselines}.")
    if not failed["baseline"].all():
        sentences.append(f"Models that failed: {_on_assets(failed[~failed['baseline']], assets)}.")
    if unfinished := (summary["state"] == "unfinished").sum():
        sentences.append(f"The run is unfinished: {unfinished} of its {len(summary)} results are still to come.")
    return sentences
