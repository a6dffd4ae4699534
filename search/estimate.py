"""How long a run will take here, from a short rehearsal of each model."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from ..models.base import Arrays, FitFailed
from ..models.hardware import prepare_runtime
from .campaign import Orders
from .experiment import Experiment
from .pruning import CHECKPOINTS
from .schedule import Need
from .scoring import checked_part

START_UP_SECONDS = 10
REHEARSED_DAYS = 8
SECONDS_PER_RETRAINING = 0.5  # metrics, free-running paths and files
# Of `search.epochs`: what a trial trains for with pruning, and what a winner does.
PRUNED_SHARE, WINNER_SHARE = 0.35, 0.4
FINAL_ROWS = 1.25  # the final stage's, for each of the search's


@dataclass(frozen=True)
class Plan:
    """`models` has a row for each searched model: its studies, trials and seconds of one CPU."""

    models: pd.DataFrame
    slots: int

    @property
    def trials(self) -> int:
        return int(self.models["trials"].sum())

    @property
    def seconds(self) -> float:
        return START_UP_SECONDS + float(self.models["seconds"].sum()) / self.slots


def estimate(experiment: Experiment) -> Plan:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    slots = max(1, int(cores / experiment.config.resources.cpus_per_trial))
    rows, assets = [], len(experiment.assets)
    lengths = experiment.dataset.prices[experiment.assets].count()
    typical = (lengths - lengths.mean()).abs().idxmin()
    rehearsal = Rehearsal(experiment, typical)
    for label in experiment.spaces:
        seconds = assets * rehearsal.study_seconds(label)
        rows.append(
            {
                "model": label,
                "studies": assets,
                "trials": assets * experiment.budget(label),
                "seconds": seconds,
            }
        )
    shared = assets * (rehearsal.fit_seconds * 2 + len(experiment.baselines) * 2 * SECONDS_PER_RETRAINING)
    rows.append({"model": "baselines and shared fits", "studies": 0, "trials": 0, "seconds": shared})
    return Plan(pd.DataFrame(rows), slots)


class Rehearsal:
    def __init__(self, experiment: Experiment, asset: str) -> None:
        self.experiment, self.asset = experiment, asset
        self.runtime = prepare_runtime(0, experiment.config.resources.precision)
        self.fits: dict[str, Arrays] = {}
        self.fit_seconds = 0.0

    def shared(self, need: Need) -> Arrays:
        if (key := need.about["key"]) not in self.fits:
            fit, times_longer = need.job.fit.shortened()
            fit.run(need.job.problems[:2], self.runtime)  # pays for imports
            started = time.perf_counter()
            self.fits[key] = fit.run(need.job.problems, self.runtime)[0]
            sharers = len(self.experiment.assets) if fit.pooled else 1
            self.fit_seconds += (time.perf_counter() - started) * times_longer / sharers
        return self.fits[key]

    def study_seconds(self, label: str) -> float:
        config, space = self.experiment.config, self.experiment.spaces[label]
        settings = space.fixed | space.first_point()
        needs = Orders(self.experiment).needs(space, settings, self.asset, "search")
        fitting, scored = self.experiment.problems(self.asset, "search")
        assert scored
        model = space.spec.build(settings, self.runtime)
        try:
            model.start(fitting, {name: self.shared(need) for name, need in needs.items()})
        except FitFailed:
            return 0.0
        epochs, laps = model.epochs(), _laps()
        next(epochs, None)
        next(laps)
        next(epochs, None)
        training = next(laps) * config.search.epochs
        model.settle()
        few = replace(scored, origins=scored.origins[:REHEARSED_DAYS])
        some = scored.origins[: 16 * REHEARSED_DAYS]
        next(laps)
        model.predict(scored, some, 0, precise=False)
        check = next(laps) * len(checked_part(model, scored).origins) / len(some)
        checks = check * min(CHECKPOINTS, config.search.epochs)
        model.predict(few, few.origins, 0, precise=True)
        scoring = next(laps) * len(scored.origins) / len(few.origins) + SECONDS_PER_RETRAINING
        trials = self.experiment.budget(label) * (training + checks) * (PRUNED_SHARE if config.search.prune else 1)
        return trials + (1 + config.final.seeds) * FINAL_ROWS * (WINNER_SHARE * training + scoring)


def _laps() -> Iterator[float]:
    last = time.perf_counter()
    while True:
        now = time.perf_counter()
        yield now - last
        last = now
