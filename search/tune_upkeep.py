"""What Tune's controller needs for long runs of short trials, and has no setting for.

Every use of its private parts is here, and is why Ray is pinned to one minor version.
"""

import time
from collections import deque
from contextlib import AbstractContextManager
from functools import cache
from typing import Any
from unittest.mock import patch

import ray
from ray.exceptions import RayActorError, RayTaskError
from ray.tune.callback import CallbackList
from ray.tune.experiment import Trial

SECONDS_TO_KEEP_AN_IDLE_ACTOR = 60.0


def without_status_calls() -> AbstractContextManager[Any]:
    """Tune would ask the actor twice for each trial what to show in a progress table, which is off."""
    return patch.object(Trial, "set_ray_actor", lambda trial, actor: None)


class Upkeep:
    def __init__(self) -> None:
        self.controller: Any = None
        self.idle: deque[float] = deque()
        self.ended: list[Trial] = []
        self.last_failure: Exception | None = None
        self.resources: Any = None

    def _adopt(self, controller: Any) -> None:
        self.controller = controller
        # An actor holds nothing worth waiting for.
        controller._actor_force_cleanup_timeout = 0
        # Its only callback prints progress, which is off, and keeps every trial.
        controller._callbacks = CallbackList([])
        # Tune would give the actors a runtime environment, which slows their start and copies AWS keys into it.
        controller._class_cache.get = cache(ray.remote)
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

    def added(self, wrapped_controller: Any, trial: Trial) -> None:
        if not self.controller:
            self._adopt(wrapped_controller._tune_controller)
            self.resources = trial.placement_group_factory
        # Each trial would get an empty folder of its own, on the driver and on its worker.
        trial.relative_logdir = trial.storage.trial_dir_name = "jobs"
        # All trials ask for the same, and Tune is slow to find that two copies are equal.
        trial.placement_group_factory = self.resources
        if self.idle:
            self.controller._actor_cache.decrease_max(self.resources)
            self.idle.pop()

    def finished(self, trial: Trial, actor_lives: bool) -> None:
        self.ended.append(trial)
        # Tune keeps one idle actor. The others would have to start afresh after each wait for a shared fit.
        if actor_lives:
            self.controller._actor_cache.increase_max(self.resources)
            self.idle.append(time.monotonic())

    def tidy(self) -> None:
        """Let go of actors that stay idle, so that a cluster can shrink, and of ended trials, which Tune scans."""
        controller = self.controller
        while self.idle and time.monotonic() - self.idle[0] > SECONDS_TO_KEEP_AN_IDLE_ACTOR:
            controller._actor_cache.decrease_max(self.resources)
            self.idle.popleft()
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
        if self.controller:
            self.controller._actor_manager.cleanup()
