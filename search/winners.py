"""Choosing the trial of a study that is retrained."""

from collections.abc import Sequence

import numpy as np

from .journal import Record


def _costs(trials: Sequence[Record], objectives: Sequence[str], signs: Sequence[int]) -> np.ndarray:
    return np.array([[trial["scores"][name] for name in objectives] for trial in trials]) * signs


def pareto_front(trials: Sequence[Record], objectives: Sequence[str], signs: Sequence[int]) -> list[Record]:
    """The complete trials that no other matches on every objective and beats on one, best first."""
    complete = sorted((trial for trial in trials if trial["state"] == "complete"), key=lambda trial: trial["trial"])
    if not complete:
        return []
    costs = _costs(complete, objectives, signs)
    front: list[int] = []
    # In this order a trial can be beaten only by an earlier one.
    for row in np.lexsort(costs.T[::-1]):
        if not ((costs[front] <= costs[row]).all(axis=1) & (costs[front] < costs[row]).any(axis=1)).any():
            front.append(row)
    return [complete[row] for row in front]


def choose_winner(trials: Sequence[Record], objectives: Sequence[str], signs: Sequence[int]) -> Record | None:
    """The front's trial nearest the ideal point, with each objective scaled to the front's range.

    A tie goes to the better first objective. With one objective this is simply the best complete trial.
    """
    front = pareto_front(trials, objectives, signs)
    if not front:
        return None
    costs = _costs(front, objectives, signs)
    spans = np.ptp(costs, axis=0)
    scaled = (costs - costs.min(axis=0)) / np.where(spans > 0, spans, 1)
    return front[int(np.linalg.norm(scaled, axis=1).argmin())]


def condense(trials: Sequence[Record], objectives: Sequence[str], signs: Sequence[int], size: int) -> list[Record]:
    """About `size` trials that stand for all: the best tenth, which TPE learns from, and an even sample of the rest."""
    if len(trials) <= size:
        return list(trials)
    if len(objectives) > 1:
        front = pareto_front(trials, objectives, signs)
        best = front[:: 1 + len(front) // size]
    else:
        complete = [trial for trial in trials if trial["state"] == "complete"]
        best = sorted(complete, key=lambda trial: signs[0] * trial["scores"][objectives[0]])[: size // 10]
    sample = [trials[row] for row in np.linspace(0, len(trials) - 1, size - size // 10, dtype=int)]
    kept = {trial["trial"] for trial in best + sample}
    return [trial for trial in trials if trial["trial"] in kept]
