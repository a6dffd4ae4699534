"""Whether synthetic data helped: each augmented model against the same predictor trained on real rows alone."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from .significance import degrees_of_freedom, diebold_mariano
from .summary import add_verdicts
from .tables import ByAsset, RunTables, losses_by_date
from .verdicts import LOSS_NAMES, in_words

COMPOSED_NAME = re.compile(r"((?:garch-)?(?:ann|(?:bi)?lstm(?:-ann)?))(?:-(w?gan))?")
EFFECT_COLUMNS = ["model", "plain", "matched", "assets", "validation", "relative_loss", "relative_se", "p_value"]


@dataclass(frozen=True)
class Variant:
    """`augmenter` is `gan`, `wgan`, or empty without synthetic data. `share` is None where it is searched."""

    label: str
    predictor: str
    augmenter: str
    share: float | None
    space: dict[str, Any]


def variants(tables: RunTables) -> list[Variant]:
    """The run's models whose names are composed of a predictor and an augmenter."""
    found = []
    for label, name in tables.models.items():
        if tables.task != "returns" and (parts := COMPOSED_NAME.fullmatch(name)):
            space = {
                key: axis for key, axis in tables.config.get("models", {}).get(label, {}).items() if key != "model"
            }
            share = space.get("synthetic") if parts[2] else 0.0
            augmenter = "" if share == 0 else parts[2]
            found.append(Variant(label, parts[1], augmenter, None if isinstance(share, list | dict) else share, space))
    return found


def _unlike_settings(augmented: Variant, plain: Variant) -> int:
    return sum(augmented.space.get(name) != axis for name, axis in plain.space.items() if name != "synthetic")


def pairs(tables: RunTables) -> list[tuple[Variant, Variant]]:
    """Each augmented variant, with the plain one of its predictor whose search space is most like its own."""
    every, found = variants(tables), []
    for variant in every:
        plain = [other for other in every if other.predictor == variant.predictor and not other.augmenter]
        if variant.augmenter and plain:
            found.append((variant, min(plain, key=lambda other: _unlike_settings(variant, other))))
    return found


def effects(tables: RunTables) -> pd.DataFrame:
    """A row for each pair, pooled over the assets. `relative_loss` is the augmented model's over the plain one's.

    The standard error adds the luck of the seeds to that of the test days, since two runs of one network differ
    too. `validation` is the same ratio on the validation days. Holm's correction is over the rows.
    """
    paired = pairs(tables)
    predictions = ByAsset(tables.predictions, ("seed", "date", "loss"))
    validation = ByAsset(tables.validation, ("value",))
    evidence = [
        (
            losses_by_date(predictions[asset]),
            _seed_variances(predictions[asset]),
            validation[asset].set_index("model")["value"],
        )
        for asset in (tables.predictions["asset"].unique() if paired and len(tables.predictions) else [])
    ]
    rows = []
    for augmented, plain in paired:
        both = [augmented.label, plain.label]
        usable = [each for each in evidence if set(both) <= set(each[0]) and each[0][plain.label].mean() > 0]
        if usable:
            about = {"model": both[0], "plain": both[1], "matched": not _unlike_settings(augmented, plain)}
            rows.append(about | _effect(usable, augmented.label, plain.label, tables.horizon))
    table = pd.DataFrame(rows, columns=[*EFFECT_COLUMNS, "tested"])
    add_verdicts(table)
    return table.drop(columns="tested")


def _seed_variances(predictions: pd.DataFrame) -> pd.Series:
    """The variance of each model's mean loss that its seeds account for. One seed cannot show it."""
    by_seed = predictions.groupby(["model", "seed"], observed=True)["loss"].mean()
    return by_seed.groupby("model", observed=True).sem().fillna(0) ** 2


def _effect(
    evidence: list[tuple[pd.DataFrame, pd.Series, pd.Series]], model: str, plain: str, horizon: int
) -> dict[str, float]:
    shares, seed_variance, on_validation = [], 0.0, []
    for losses, variances, validation in evidence:
        unit = losses[plain].mean() * len(evidence)
        shares.append((losses[model] - losses[plain]) / unit / len(losses))
        seed_variance += (variances[model] + variances[plain]) / unit**2
        on_validation.append(validation.get(model, np.nan) / (validation.get(plain) or np.nan))
    by_date = pd.concat(shares).groupby(level=0).sum().to_numpy()
    test = diebold_mariano(by_date * len(by_date), horizon)
    error = float(np.sqrt(test.standard_error**2 + seed_variance))
    freedom = degrees_of_freedom(len(by_date), horizon)
    return {
        "assets": len(evidence),
        "validation": pd.Series(on_validation).mean(),
        "tested": test.mean,
        "relative_loss": 1 + test.mean,
        "relative_se": error,
        "p_value": 2 * stdtr(freedom, -abs(test.mean) / error) if error > 0 else test.p_value,
    }


def finding(tables: RunTables, table: pd.DataFrame | None = None) -> list[str]:
    """The answer, then its figures. Nothing if the run has no augmented model. `table` is `effects(tables)`."""
    augmented = {variant.label: variant.predictor for variant in variants(tables) if variant.augmenter}
    if not augmented:
        return []
    table = effects(tables) if table is None else table
    paired = {variant.label for variant, _ in pairs(tables)}
    missing = in_words(dict.fromkeys(predictor for label, predictor in augmented.items() if label not in paired))
    advice = [f"To see what augmentation does for {missing}, add {missing} to `models`."] if missing else []
    if table.empty:
        return ["Whether augmentation helps is unknown: no predictor has a result both with and without it.", *advice]
    table = table.sort_values("validation")
    best = table.iloc[0]
    on_validation = f"it did most for {best['model']}" if best["validation"] < 1 else "the best amount to add was none"
    return [_answer(table), _figures(table, tables.loss), f"On validation, {on_validation}.", *advice]


def _answer(table: pd.DataFrame) -> str:
    helped, hurt = (in_words(table["model"][table["verdict"] == verdict]) for verdict in ("better", "worse"))
    if not (helped or hurt):
        return "Augmentation did not help beyond chance."
    did = f"helped {helped}" + (f" and hurt {hurt}" if hurt else "") if helped else f"did not help, and hurt {hurt}"
    confounded = not table["matched"][table["verdict"].isin(["better", "worse"])].all()
    return f"Augmentation {did} beyond chance{', though other settings differ too' if confounded else ''}."


def _figures(table: pd.DataFrame, loss: str) -> str:
    changes = in_words(
        f"{row['relative_loss'] - 1:+.1%}"
        + (f" ± {ndtri(0.975) * row['relative_se']:.1%}" if np.isfinite(row["relative_se"]) else "")
        + f" for {row['model']}"
        for row in table.to_dict("records")
    )
    return f"Synthetic data changed the test {LOSS_NAMES[loss]} by {changes} (95% margins; lower is better)."
