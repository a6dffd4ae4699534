"""A run from end to end: config -> prices -> trials -> winners -> final models -> tables -> report."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ..cluster.connect import connected
from ..errors import RunIncomplete, listing
from ..evaluation.tables import RunTables
from ..progress import Progress
from .campaign import Campaign
from .conclusion import assets_without_result, conclude
from .config import Config
from .experiment import Experiment
from .folder import RunFolder
from .jobs import Slot
from .mirror_process import MirrorProcess
from .recorder import Recorder
from .resume import begin, check_is_free
from .schedule import Schedule


def search(
    experiment: Experiment, folder: RunFolder, redo: Sequence[str], address: str | None, progress: Progress
) -> RunTables:
    """Do all that the folder lacks."""
    check_is_free(folder)
    with folder.locked():
        folder.reload()
        begin(folder, experiment, redo)
        with working(folder, experiment, progress) as schedule:
            campaign = Campaign(experiment, folder.journal, schedule)
            campaign.start()
            with progress.counting(folder.journal.records.values(), experiment.trial_count, campaign.retraining_count):
                execute(schedule, experiment.config, address, progress, campaign.widen)
            tables = conclude(folder)
    if unsolved := assets_without_result(tables):
        raise RunIncomplete(
            f"No model could be trained for {listing(unsolved)}. `gantune status {folder.path}` gives the reasons, "
            f"and {folder.path / 'report.html'} has all other results."
        )
    return tables


@contextmanager
def working(folder: RunFolder, experiment: Experiment, progress: Progress) -> Iterator[Schedule]:
    """A schedule whose results are stored and mirrored to MLflow, with the time spent counted."""
    started, spent = time.monotonic(), folder.read_info()["seconds"]
    recorder = Recorder(folder, experiment.trial_metrics, experiment.trial_settings, progress.advance)
    recorder.start_trials_table()
    try:
        with MirrorProcess(folder, experiment.config.tracking.uri) as mirror:
            yield Schedule(folder, recorder.store)
            if fault := mirror.finish():
                progress.warn(f"MLflow is behind: {fault} The results are safe; the same command will catch it up.")
    except KeyboardInterrupt:
        folder.update_info(seconds=spent + time.monotonic() - started)
        raise RunIncomplete(f"Stopped. Finished work is saved in {folder.path}; the same command resumes.") from None


def execute(
    schedule: Schedule,
    config: Config,
    address: str | None,
    progress: Progress,
    on_growth: Callable[[], None] = lambda: None,
) -> None:
    if schedule.finished:
        return
    started, resources = time.monotonic(), config.resources
    with connected(address), stopping_on_sigterm():
        from ..cluster.capacity import Capacity
        from .tune_runner import run_on_tune

        capacity = Capacity(resources.cpus_per_trial, resources.gpus_per_trial)
        progress.note(f"Running {capacity.slots()} jobs at a time.")
        slot = Slot(max(1, int(resources.cpus_per_trial)), "GPU" in capacity.per_trial, resources.precision)
        run_on_tune(schedule, capacity, slot, on_growth)
    if not schedule.finished:
        raise KeyboardInterrupt
    schedule.folder.update_info(seconds=schedule.folder.read_info()["seconds"] + time.monotonic() - started)


@contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    """Ray's own handler would abort the driver with no clean-up."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)
