"""When a trial is scored, and when it is not worth training further."""

import math
from bisect import insort
from dataclasses import dataclass, field

from .journal import Record

CHECKPOINTS = 16
FIRST_CUT = 2  # the checkpoint at which trials are first compared
SHARE_KEPT = 1 / 3  # at the first cut; it falls in proportion to the epochs spent
LOOK_AHEAD = 2  # checkpoints for which a trial is credited with keeping its pace
PATIENCE = 4  # checkpoints with no new best score, after which a trial is complete


def epochs_between_checkpoints(epochs: int) -> int:
    return math.ceil(epochs / CHECKPOINTS)


def has_levelled_off(record: Record) -> bool:
    """`progress` has the best score so far at each checkpoint."""
    progress = record["progress"]
    return len(progress) > PATIENCE and progress[-1][1] == progress[-1 - PATIENCE][1]


@dataclass(frozen=True)
class Bar:
    """By epoch, the cost that a trial must be on course to beat. A worker carries it, and so need not ask."""

    costs: dict[int, float] = field(default_factory=dict)
    sign: int = 1

    def is_missed_by(self, record: Record) -> bool:
        """A GAN that starts slowly is spared for as long as it is catching up, or has only one score to show."""
        if len(record["progress"]) < 2:
            return False
        (_, before), (epoch, now) = record["progress"][-2:]
        return self.sign * (now + LOOK_AHEAD * (now - before)) > self.costs.get(epoch, math.inf)


class Standings:
    """The costs of a study's trials at each checkpoint, in order. One that ended earlier keeps its last."""

    def __init__(self, epochs: int, sign: int) -> None:
        every = epochs_between_checkpoints(epochs)
        self.first, self.sign = FIRST_CUT * every, sign
        self.costs: dict[int, list[float]] = {epoch: [] for epoch in range(self.first, epochs, every)}

    def add(self, record: Record) -> None:
        # A failed trial cannot win, so it must not prune one that could.
        if record["state"] == "failed":
            return
        for epoch, costs in self.costs.items():
            insort(costs, min((self.sign * score for at, score in record["progress"] if at <= epoch), default=math.inf))

    def bar(self) -> Bar:
        ranks = {epoch: int(len(costs) * SHARE_KEPT * self.first / epoch) for epoch, costs in self.costs.items()}
        return Bar({epoch: costs[ranks[epoch]] for epoch, costs in self.costs.items() if costs}, self.sign)
