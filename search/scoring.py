"""Scoring a trained model on a period."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.calendar import future_dates
from ..data.problem import Problem
from ..evaluation.losses import daily_loss
from ..evaluation.outcome import Outcome
from ..evaluation.registry import Metric, score
from ..evaluation.risk import distribution_columns, pit, risk_scores
from ..models.base import Arrays, FitFailed, Model, Prediction
from ..models.returns import ReturnsModel
from ..models.simulation import run_paths

FREE_PATHS, FREE_STEPS = 20, 2520
COLLAPSED_SPREAD = 0.05
MOST_STORED_STEPS = 5000
CHECKED_BLOCKS, CHECKED_BLOCK_ROWS = 20, 250


def outcome_of(prediction: Prediction, fitting: Problem, scored: Problem) -> Outcome:
    for values in (prediction.point, prediction.draws):
        if values is not None and not np.isfinite(values).all():
            raise FitFailed("its forecasts are not finite")
    targets = fitting.target[fitting.origins]
    return Outcome(
        actual=scored.target[scored.origins],
        center=float(targets.mean()),
        scale=float(targets.std()),
        span=float(np.ptp(targets)),
        **vars(prediction),
    )


def checked_part(model: Model, scored: Problem) -> Problem:
    """What a trial is scored on. Drawing for every row of a very long period would cost more than the training."""
    rows = len(scored.origins)
    if not isinstance(model, ReturnsModel) or rows <= CHECKED_BLOCKS * CHECKED_BLOCK_ROWS:
        return scored
    starts = np.linspace(0, rows - CHECKED_BLOCK_ROWS, CHECKED_BLOCKS, dtype=int)
    return replace(scored, origins=scored.origins[(starts[:, None] + np.arange(CHECKED_BLOCK_ROWS)).ravel()])


def check_spread(outcome: Outcome) -> None:
    if outcome.draws is None:
        return
    spread = float(outcome.draws.std(axis=1).mean())
    if spread < COLLAPSED_SPREAD * min(outcome.scale, outcome.actual.std()):
        share = spread / outcome.scale
        raise FitFailed(f"the generator collapsed: its draws vary {share:.1%} as much as real returns do")


def forecast_columns(prediction: Prediction, levels: list[float]) -> Arrays:
    distribution = {} if prediction.draws is None else distribution_columns(prediction.draws, levels)
    return {"forecast": prediction.point, **distribution}


@dataclass(frozen=True)
class Scoring:
    """`test` asks for the full table of predictions, and `generate` for the paths that the report draws."""

    problem: Problem
    loss: str
    metrics: dict[str, Metric]
    levels: list[float]
    test: bool
    generate: bool

    def apply(self, model: Model, fitting: Problem, seed: int) -> tuple[dict[str, Any], dict[str, Arrays]]:
        prediction = model.predict(self.problem, self.problem.origins, seed, precise=True)
        outcome = outcome_of(prediction, fitting, self.problem)
        scores, missing = score(outcome, self.metrics)
        days = {
            "date": self.problem.target_dates[self.problem.origins],
            "loss": daily_loss(self.loss, outcome),
        }
        record = {"loss": float(days["loss"].mean()), "scores": scores, "missing": missing}
        if not self.test:
            fits = [vars(fit) for fit in model.shared_fits(model.settings).values()]
            return record | {"fits": fits}, {"validation_losses": days}
        days = {"date": days["date"], "actual": outcome.actual} | forecast_columns(prediction, self.levels) | days
        if outcome.draws is not None:
            days["pit"] = pit(outcome)
            scores |= risk_scores(outcome, self.levels)
        tables = {"predictions": days}
        if self.generate and (paths := generated_paths(model, fitting, outcome, seed)):
            tables["trajectories"] = paths
        return record, tables


def generated_paths(model: Model, fitting: Problem, outcome: Outcome, seed: int) -> Arrays:
    """The long table of everything that the model generated: kind, path, step and return."""
    kinds = {
        "one-step": outcome.trajectories,
        "real-window": outcome.real_windows,
        "generated-window": outcome.generated_windows,
    }
    if isinstance(model, ReturnsModel):
        dates = future_dates(pd.DatetimeIndex(fitting.dates), FREE_STEPS).to_numpy()
        kinds["free"] = np.column_stack(list(run_paths(model, fitting, dates, FREE_PATHS, np.random.default_rng(seed))))
    parts = []
    for kind, paths in kinds.items():
        if paths is not None:
            # A long test period is stored whole, in fewer trajectories.
            paths = paths[: max(5, len(paths) * MOST_STORED_STEPS // paths.shape[1])]
            path, step = np.indices(paths.shape, np.int32).reshape(2, -1)
            returns = paths.astype(np.float32).ravel()
            parts.append({"kind": np.full(paths.size, kind, object), "path": path, "step": step, "return": returns})
    return {name: np.concatenate([each[name] for each in parts]) for name in (parts[0] if parts else ())}
