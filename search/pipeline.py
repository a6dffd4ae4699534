"""A run from end to end: config -> prices -> trials -> winners -> final models -> tables -> report."""

import errno
import shlex
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import torch

from ..cluster.capacity import Capacity
from ..cluster.connect import check_address, connected
from ..cluster.submitted import in_job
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
    with writing_to(folder, address, progress):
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
def writing_to(folder: RunFolder, address: str | None, progress: Progress) -> Iterator[None]:
    """Hold the folder, and turn a signal or a full disk into a message that says how to go on."""
    if address:
        check_address(address)
    try:
        with _stopping_on_signals(), folder.locked():
            folder.reload()
            if in_job():
                progress.note(
                    "The results stay on the cluster's head. Once the job ends, this brings them back: "
                    f"gantune fetch {shlex.quote(str(folder.path))}"
                )
            yield
    except KeyboardInterrupt:
        raise RunIncomplete(f"Stopped. Finished work is saved in {folder.path}; the same command resumes.") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise RunIncomplete(
            f"The disk is full. Finished work is saved in {folder.path}. Free some space there and for temporary "
            "files; the same command then resumes."
        ) from None


@contextmanager
def working(folder: RunFolder, experiment: Experiment, progress: Progress) -> Iterator[Schedule]:
    """A schedule whose results are stored and mirrored to MLflow."""
    recorder = Recorder(folder, experiment.trial_metrics, experiment.trial_settings, progress.advance)
    recorder.start_trials_table()
    with MirrorProcess(folder, experiment.config.tracking.uri, progress) as mirror:
        yield Schedule(folder, recorder.store)
        mirror.finish()


def execute(
    schedule: Schedule,
    config: Config,
    address: str | None,
    progress: Progress,
    on_growth: Callable[[], None] = lambda: None,
) -> None:
    if schedule.finished:
        return
    resources = config.resources
    connection = connected(address, torch.cuda.is_available(), worker_module=f"{__package__}.tune_runner")
    with _counting_time(schedule.folder), connection as callers_ray:
        from .tune_runner import Dispatch, run_on_tune

        capacity = Capacity.of_cluster(resources.cpus_per_trial, resources.gpus_per_trial)
        slot = Slot(max(1, int(resources.cpus_per_trial)), capacity.gpus > 0, resources.precision)
        run_on_tune(Dispatch(schedule, capacity, slot, on_growth, progress.note), callers_ray)
    # Tune also ends early, and quietly, on SIGUSR1.
    if not schedule.finished:
        raise KeyboardInterrupt


@contextmanager
def _counting_time(folder: RunFolder) -> Iterator[None]:
    started = time.monotonic()
    try:
        yield
    finally:
        with suppress(OSError):
            folder.update_info(seconds=folder.read_info()["seconds"] + time.monotonic() - started)


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """SIGTERM, which `ray job stop` sends, acts as Ctrl-C does."""
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, signal.default_int_handler) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
