"""Running a schedule as one Ray Tune run. Every job is a Tune trial on an actor that is used again."""

import os
import tempfile
from collections.abc import Callable
from typing import Any

from ray import tune
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from ..cluster.capacity import Capacity
from .jobs import Slot
from .plugins import send_plugins_by_value
from .schedule import Order, Schedule

TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the journal is what a run resumes from
    "RAY_AIR_NEW_OUTPUT": "0",
}


class Envelope:
    """Tune copies and keeps every config and result. Once opened, an envelope leaves it nothing to keep."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def __deepcopy__(self, memo: dict[int, Any]) -> "Envelope":
        return self

    def open(self) -> Any:
        content, self.content = self.content, None
        return content


class Worker(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        job, slot, shared = config["job"].open()
        self.results = job.run(slot, shared)

    def reset_config(self, config: dict[str, Any]) -> bool:
        self.setup(config)
        return True

    def step(self) -> dict[str, Any]:
        return {"result": Envelope(next(self.results))}


class Dispatch(Searcher):
    """Hands Tune the schedule's next job whenever a slot is free."""

    def __init__(self, schedule: Schedule, capacity: Capacity, slot: Slot, on_growth: Callable[[], None]) -> None:
        super().__init__()
        self.schedule, self.capacity, self.slot, self.on_growth = schedule, capacity, slot, on_growth
        self.out: dict[str, tuple[Order, Envelope]] = {}

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        slots = self.capacity.slots()
        grown, self.schedule.slots = slots > self.schedule.slots, slots
        if grown:
            self.on_growth()
        taken = self.schedule.take() if len(self.out) < slots else None
        if taken is None:
            return Searcher.FINISHED if self.schedule.finished else None
        order, shared = taken
        envelope = Envelope((order.job, self.slot, shared))
        self.out[trial_id] = order, envelope
        return {"job": envelope}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        order, envelope = self.out.pop(trial_id)
        envelope.open()
        if error:
            self.schedule.lose(order, "it was killed, ran out of memory, or its machine went away")

    def save(self, checkpoint_path: str) -> None:
        """Nothing to save: the journal is what a run resumes from."""

    def __getstate__(self) -> dict[str, Any]:
        """Tune also pickles its searcher."""
        return {}


class Pruning(FIFOScheduler):
    def __init__(self, dispatch: Dispatch) -> None:
        super().__init__()
        self.dispatch = dispatch
        self.pending: list[Trial] = []

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        self.pending.append(trial)

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        order, _ = self.dispatch.out[trial.trial_id]
        return self.CONTINUE if self.dispatch.schedule.report(order, result["result"].open()) else self.STOP

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        # A freed actor goes to the chosen trial. An older one would lose the actor that is starting for it.
        self.pending = [trial for trial in self.pending if trial.status == Trial.PENDING]
        return self.pending[-1] if self.pending else None


def run_on_tune(schedule: Schedule, capacity: Capacity, slot: Slot, on_growth: Callable[[], None]) -> None:
    os.environ.update(TUNE_ENVIRONMENT, TUNE_MAX_PENDING_TRIALS_PG="10000")
    send_plugins_by_value()
    dispatch = Dispatch(schedule, capacity, slot, on_growth)
    with tempfile.TemporaryDirectory(prefix="gantune-tune-") as storage:
        tune.Tuner(
            tune.with_resources(Worker, capacity.per_trial),
            tune_config=tune.TuneConfig(
                search_alg=dispatch,
                scheduler=Pruning(dispatch),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: "job",
            ),
            run_config=tune.RunConfig(
                name="gantune",
                storage_path=storage,
                verbose=0,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
