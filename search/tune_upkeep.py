"""What Tune's controller needs for long runs of short trials, and has no setting for.

Every use of its private parts is here, and is why Ray is pinned to one minor version.
"""

import time
from collections import deque
from typing import Any

from ray.exceptions import RayActorError, RayTaskError
from ray.tune.callback import CallbackList
from ray.tune.experiment import Trial

SECONDS_TO_KEEP_AN_IDLE_ACTOR = 60.0


class Upkeep:
    def __init__(self, wrapped_controller: Any) -> None:
        controller = self.controller = wrapped_controller._tune_controller
        self.idle: deque[tuple[float, Any]] = deque()
        self.ended: list[Trial] = []
        self.last_failure: Exception | None = None
        # An actor holds nothing worth waiting for.
        controller._actor_force_cleanup_timeout = 0
        # Its only callback prints progress, which is off, and keeps every trial.
        controller._callbacks = CallbackList([])
        self._watch_failures()

    def _watch_failures(self) -> None:
        controller, actors = self.controller, self.controller._actor_manager
        task_failed, trial_failed = actors._actor_task_failed, controller._process_trial_failure

        def on_task_failure(tracked_actor_task: Any, exception: Exception) -> None:
            # Any other error would abort the whole run, and Ray's memory monitor kills with another.
            if not isinstance(exception, RayActorError | RayTaskError):
                exception = RayActorError(error_msg=f"{type(exception).__name__}: {exception}")
            task_failed(tracked_actor_task, exception)

        def on_trial_failure(trial: Trial, exception: Exception) -> None:
            self.last_failure = exception
            trial_failed(trial, exception)

        actors._actor_task_failed, controller._process_trial_failure = on_task_failure, on_trial_failure

    def added(self, trial: Trial) -> None:
        # Each trial would get an empty folder of its own, on the driver and on its worker.
        trial.relative_logdir = trial.storage.trial_dir_name = "jobs"
        if self.idle:
            self.controller._actor_cache.decrease_max(self.idle.pop()[1])

    def finished(self, trial: Trial, actor_lives: bool) -> None:
        self.ended.append(trial)
        # Tune keeps one idle actor. The others would have to start afresh after each wait for a shared fit.
        if actor_lives:
            self.controller._actor_cache.increase_max(trial.placement_group_factory)
            self.idle.append((time.monotonic(), trial.placement_group_factory))

    def tidy(self) -> None:
        """Let go of actors that stay idle, so that a cluster can shrink, and of ended trials, which Tune scans."""
        controller = self.controller
        while self.idle and time.monotonic() - self.idle[0][0] > SECONDS_TO_KEEP_AN_IDLE_ACTOR:
            controller._actor_cache.decrease_max(self.idle.popleft()[1])
        # Tune cannot end a run that has no trials, so the last one stays.
        while len(self.ended) > 1:
            trial = self.ended.pop(0)
            controller._trials.remove(trial)
            controller._trial_metadata.pop(trial.trial_id, None)
            for trials in (
                controller._live_trials,
                controller._stopped_trials,
                controller._failed_trials,
                controller._resetting_trials,
                controller._trials_to_cache,
            ):
                trials.discard(trial)

    def kill_actors(self) -> None:
        self.controller._actor_manager.cleanup()
