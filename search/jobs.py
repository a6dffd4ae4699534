"""What a worker does. Jobs get arrays and return numbers and weights, and know nothing of Ray or Optuna."""

import math
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that its threads can be limited)
from threadpoolctl import ThreadpoolController

from ..data.problem import Problem
from ..evaluation.registry import Metric, score
from ..models.base import Arrays, Curves, FitFailed, Model, Runtime, SharedFit
from ..models.hardware import prepare_runtime
from ..models.registry import ModelSpec
from .pruning import epochs_between_checkpoints, has_levelled_off
from .scoring import Scoring, check_spread, checked_part, outcome_of

HEALTH_CHECK_ROWS = 20
LONGEST_REASON = 500

_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True)
class Slot:
    """The part of a machine that one job runs on."""

    threads: int = 1
    gpu: bool = False
    precision: str = "auto"


@dataclass
class Result:
    """A job's result so far. `record` goes to the journal; the rest goes to files."""

    record: dict[str, Any] = field(default_factory=dict)
    curves: Curves = field(default_factory=list)
    weights: Arrays | None = None
    tables: dict[str, Arrays] = field(default_factory=dict)
    done: bool = False

    def fail(self, reason: str) -> "Result":
        self.record |= {"state": "failed", "error": reason[:LONGEST_REASON]}
        self.weights, self.tables, self.done = None, {}, True
        return self


@dataclass(frozen=True)
class Job(ABC):
    seed: int

    def run(self, slot: Slot, shared: Mapping[str, Arrays]) -> Iterator[Result]:
        """Yield the result at each checkpoint, and last of all when done. A job's own errors end in its result."""
        warnings.simplefilter("ignore")
        started = time.perf_counter()
        runtime = prepare_runtime(self.seed, slot.precision, slot.gpu, slot.threads)
        result = Result({"device": runtime.device, "precision": runtime.precision, "error": None})
        try:
            # A fit's last digits depend on the number of BLAS threads, and training magnifies them.
            with _thread_pools().limit(limits=slot.threads, user_api="blas"):
                for _ in self.work(runtime, shared, result):
                    result.record["wall_seconds"] = time.perf_counter() - started
                    yield result
            result.record["state"], result.done = "complete", True
        except FitFailed as failure:
            result.fail(str(failure))
        except Exception as error:
            result.fail(f"{type(error).__name__}: {error}")
        result.record["wall_seconds"] = time.perf_counter() - started
        yield result

    @abstractmethod
    def work(self, runtime: Runtime, shared: Mapping[str, Arrays], result: Result) -> Iterator[None]:
        """Fill in `result`, pausing wherever the job may be pruned."""


@dataclass(frozen=True)
class FitJob(Job):
    fit: SharedFit
    problems: Sequence[Problem]

    def work(self, runtime: Runtime, shared: Mapping[str, Arrays], result: Result) -> Iterator[None]:
        result.weights, result.curves = self.fit.run(self.problems, runtime)
        yield from ()


@dataclass(frozen=True)
class ModelJob(Job):
    """The one training path of trials, winners and baselines."""

    spec: ModelSpec
    settings: dict[str, Any]
    epochs: int
    fitting: Problem

    def start(self, runtime: Runtime, shared: Mapping[str, Arrays]) -> Model:
        model = self.spec.build(self.settings, runtime)
        model.start(self.fitting, shared)
        return model

    def train(self, model: Model, result: Result) -> Iterator[int]:
        """Yield the number of each finished epoch, starting with 0."""
        record = result.record
        record |= {"epochs": 0, "steps": 0, "seconds": 0.0}
        yield 0
        started = time.perf_counter()
        for epoch, losses in zip(range(1, self.epochs + 1), model.epochs(), strict=False):
            points = [(epoch, name, float(loss)) for name, loss in losses.items()]
            record["seconds"] += time.perf_counter() - started
            record |= {"epochs": epoch, "steps": epoch * model.steps_per_epoch}
            result.curves += points
            for _, name, value in points:
                if not math.isfinite(value):
                    raise FitFailed(f"{name} became {value} in epoch {epoch}")
            yield epoch
            started = time.perf_counter()


@dataclass(frozen=True)
class TrialJob(ModelJob):
    """Its scores are those of the checkpoint that was best on the first objective."""

    scored: Problem
    noise_seed: int
    metrics: dict[str, Metric]
    objectives: list[str]
    sign: int  # 1 if lower is better on the first objective, and -1 if higher is
    stops_early: bool

    def work(self, runtime: Runtime, shared: Mapping[str, Arrays], result: Result) -> Iterator[None]:
        model = self.start(runtime, shared)
        trains = model.steps_per_epoch > 0
        every = epochs_between_checkpoints(self.epochs)
        result.record["progress"] = []
        for epoch in self.train(model, result):
            last = epoch == self.epochs or not trains
            if not (last or (epoch % every == 0 and (epoch or model.useful_untrained))):
                continue
            try:
                self.validate(model, epoch, result)
            except FitFailed:
                # A generator may take a while to start using its noise.
                if last or epoch > self.epochs / 3:
                    raise
                continue
            if self.stops_early and has_levelled_off(result.record):
                return
            if epoch and not last:
                yield
        # A model may end its training before the limit.
        if not last:
            self.validate(model, epoch, result)

    def validate(self, model: Model, epoch: int, result: Result) -> None:
        model.settle()
        scored = checked_part(model, self.scored)
        prediction = model.predict(scored, scored.origins, self.noise_seed, precise=False)
        outcome = outcome_of(prediction, self.fitting, scored)
        check_spread(outcome)
        scores, missing = score(outcome, {name: self.metrics[name] for name in self.objectives})
        for name, reason in missing.items():
            raise FitFailed(f"the objective {name} cannot be computed: {reason}")
        record, value = result.record, scores[self.objectives[0]]
        result.curves += [(epoch, name, number) for name, number in scores.items()]
        if "value" not in record or self.sign * value < self.sign * record["value"]:
            others = {name: metric for name, metric in self.metrics.items() if name not in scores}
            record |= {"value": value, "best_epoch": epoch, "scores": score(outcome, others)[0] | scores}
        record["progress"].append((epoch, record["value"]))


@dataclass(frozen=True)
class RetrainJob(ModelJob):
    """Train for a set number of epochs, then score precisely. A refit has nothing to score."""

    scoring: Scoring | None
    keep_weights: bool

    def work(self, runtime: Runtime, shared: Mapping[str, Arrays], result: Result) -> Iterator[None]:
        model = self.start(runtime, shared)
        for _ in self.train(model, result):
            pass
        model.settle()
        if model.steps_per_epoch:
            self.check_is_healthy(model)
        if self.keep_weights:
            result.weights = {name: np.ascontiguousarray(array) for name, array in model.state().items()}
        if self.scoring:
            record, result.tables = self.scoring.apply(model, self.fitting, self.seed)
            result.record |= record
        yield from ()

    def check_is_healthy(self, model: Model) -> None:
        """Another seed may collapse where the trial did not. The last fitted rows show it."""
        recent = replace(self.fitting, origins=self.fitting.origins[-HEALTH_CHECK_ROWS:])
        check_spread(outcome_of(model.predict(recent, recent.origins, self.seed, precise=False), self.fitting, recent))
