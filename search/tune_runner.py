"""Running a schedule as one Ray Tune run. Every job is a Tune trial on an actor that is used again."""

import re
import tempfile
import time
from collections.abc import Callable
from typing import Any

from ray import tune
from ray.exceptions import RayActorError, RayTaskError, RuntimeEnvSetupError
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from ..cluster.capacity import Capacity
from ..cluster.connect import environment
from ..errors import RunIncomplete, UserError
from .jobs import Slot
from .plugins import send_plugins_by_value
from .schedule import MOST_ATTEMPTS, Order, Schedule
from .tune_upkeep import Upkeep, without_status_calls

TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the journal is what a run resumes from
    "TUNE_MAX_PENDING_TRIALS_PG": "1000000",  # `Dispatch` sets the limit, which changes with the cluster
    "TUNE_RESULT_BUFFER_LENGTH": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
}
MOST_MINUTES_WITHOUT_A_WORKER = 30
MOST_SECONDS_BETWEEN_REPORTS = 10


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
        job, self.bar, slot, shared = config["job"].open()
        self.results = job.run(slot, shared)

    def reset_config(self, config: dict[str, Any]) -> bool:
        self.setup(config)
        return True

    def step(self) -> dict[str, Any]:
        """Work until the job ends, or there is reason to ask whether it is pruned."""
        ask_by = time.monotonic() + MOST_SECONDS_BETWEEN_REPORTS
        result = next(self.results)
        while not (result.done or self.bar.is_missed_by(result.record) or time.monotonic() > ask_by):
            result = next(self.results)
        return {"result": Envelope(result)}


class Dispatch(Searcher):
    """Hands Tune the schedule's next job whenever a slot is free."""

    def __init__(
        self,
        schedule: Schedule,
        capacity: Capacity,
        slot: Slot,
        on_growth: Callable[[], None],
        tell: Callable[[str], None],
    ) -> None:
        super().__init__()
        self.schedule, self.capacity, self.slot = schedule, capacity, slot
        self.on_growth, self.tell = on_growth, tell
        self.out: dict[str, tuple[Order, Envelope]] = {}
        self.slots_told: int | None = None

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        slots = self.capacity.slots()
        if self.capacity.up != self.slots_told:
            self.slots_told = self.capacity.up
            self.tell(self.capacity.describe())
        grown, self.schedule.slots = slots > self.schedule.slots, slots
        if grown:
            self.on_growth()
        taken = self.schedule.take() if len(self.out) < slots else None
        if taken is None:
            return Searcher.FINISHED if self.schedule.finished else None
        order, shared = taken
        envelope = Envelope((order.job, order.bar, self.slot, shared))
        self.out[trial_id] = order, envelope
        return {"job": envelope}

    def close(self, trial: Trial) -> Order:
        order, envelope = self.out.pop(trial.trial_id)
        envelope.open()
        return order

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """`Supervision` hears of it first, and knows more."""

    def save(self, checkpoint_path: str) -> None:
        """Nothing to save: the journal is what a run resumes from."""

    def __getstate__(self) -> dict[str, Any]:
        """Tune also pickles its searcher."""
        return {}


class Supervision(FIFOScheduler):
    """Takes each result to the schedule, which may prune, and gives it back the jobs whose workers are lost."""

    def __init__(self, dispatch: Dispatch) -> None:
        super().__init__()
        self.dispatch = dispatch
        self.pending: list[Trial] = []
        self.false_starts = 0
        self.last_seen_working = time.monotonic()
        self.upkeep = Upkeep()

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        self.upkeep.added(tune_controller, trial)
        self.pending.append(trial)

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        self.false_starts = 0
        order, _ = self.dispatch.out[trial.trial_id]
        return self.CONTINUE if self.dispatch.schedule.report(order, result["result"].open()) else self.STOP

    def on_trial_complete(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> None:
        self.dispatch.close(trial)
        self.upkeep.finished(trial, actor_lives=True)

    def on_trial_error(self, tune_controller: Any, trial: Trial) -> None:
        order, schedule, failure = self.dispatch.close(trial), self.dispatch.schedule, self.upkeep.last_failure
        self.upkeep.finished(trial, actor_lives=False)
        if trial not in self.pending:
            schedule.lose(order, cause_of(failure))
            return
        # The job never began, so it is not to blame, and a broken cluster must not use up the budget.
        self.false_starts += 1
        would_recur = isinstance(failure, RayTaskError | RuntimeEnvSetupError) or (
            isinstance(failure, RayActorError) and failure.actor_init_failed
        )
        if would_recur or self.false_starts > MOST_ATTEMPTS * schedule.slots:
            raise UserError(
                f"A worker cannot start its job: {cause_of(failure)}. Check that every machine has enough memory "
                "and the same packages as this one. The same command then resumes."
            )
        schedule.put_back(order)

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        """Tune calls this once for each event."""
        self.upkeep.tidy()
        self.pending = [trial for trial in self.pending if trial.status == Trial.PENDING]
        if len(self.dispatch.out) > len(self.pending):
            self.last_seen_working = time.monotonic()
        elif time.monotonic() - self.last_seen_working > 60 * MOST_MINUTES_WITHOUT_A_WORKER:
            raise RunIncomplete(
                f"No machine has taken a job for {MOST_MINUTES_WITHOUT_A_WORKER} minutes; `ray status` may say why. "
                "Finished work is saved, and the same command resumes."
            )
        # A freed actor goes to the chosen trial. An older one would lose the actor that is starting for it.
        return self.pending[-1] if self.pending else None


def cause_of(failure: Exception | None) -> str:
    """A few words in place of Ray's page of diagnostics."""
    text = str(failure)
    if re.search(r"OutOfMemoryError|running low on memory", text):
        return "it ran out of memory"
    if raised := re.findall(r"^\w[\w.]*(?:Error|Exception): .*", text, re.MULTILINE):
        return raised[-1].rstrip(".")[:300]
    if re.search(r"node (has died|died|was terminated)", text):
        return "its machine went away"
    return "it was killed or crashed, perhaps for lack of memory"


def run_on_tune(dispatch: Dispatch, ray_stays_open: bool) -> None:
    send_plugins_by_value()
    supervision = Supervision(dispatch)
    with environment(TUNE_ENVIRONMENT), tempfile.TemporaryDirectory(prefix="gantune-tune-") as storage:
        tuner = tune.Tuner(
            tune.with_resources(Worker, dispatch.capacity.per_trial),
            tune_config=tune.TuneConfig(search_alg=dispatch, scheduler=supervision, num_samples=-1, reuse_actors=True),
            run_config=tune.RunConfig(
                name="gantune",
                storage_path=storage,
                verbose=0,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            with without_status_calls():
                tuner.fit()
        except tune.TuneError as error:
            # Tune wraps what our own code raises, such as a full disk.
            raise error.__context__ or error from None
        except KeyboardInterrupt:
            if ray_stays_open:
                supervision.upkeep.kill_actors()
            raise
