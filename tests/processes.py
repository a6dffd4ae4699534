"""Real gantune processes for tests, and what they leave behind."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import yaml
from small_runs import garch_prices

PATIENCE = 300
GANTUNE = [sys.executable, "-m", "gantune"]
TOY_MODELS = Path(__file__).with_name("toy_models.py")


def wait_for(condition, *running, seconds=PATIENCE):
    """The condition's first true value. It fails early if a command that should be running ends."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        for command in running:
            assert command.process.poll() is None or condition(), command.output
        assert time.monotonic() < deadline, "\n".join(["Waited in vain.", *(command.output for command in running)])
        time.sleep(0.05)
    return value


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Command:
    """A process in a session of its own. Leaving the block ends it and all that it started."""

    def __init__(self, words, cwd=None, env=None):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "MLFLOW_"))}
        inherited["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), inherited["PATH"]])
        inherited |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": "", "PYTHONUNBUFFERED": "1"}
        # Short, because Ray's sockets lie in it.
        self.scratch, self.seen = tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True), set()
        self.log = Path(self.scratch.name, "output")
        inherited["TMPDIR"] = self.scratch.name
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                list(map(str, words)),
                cwd=cwd,
                env=inherited | (env or {}),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def family(self):
        if self.process.poll() is None:
            self.seen.update(psutil.Process(self.process.pid).children(recursive=True))
        return self.seen

    def wait(self):
        return self.process.wait(PATIENCE)

    def stop(self, number, whole_group=False):
        """Send a signal, and see every process end. Returns the exit code."""
        family = self.family()
        (os.killpg if whole_group else os.kill)(self.process.pid, number)
        code = self.wait()
        # Ray's own agents would stay for a minute.
        wait_for(lambda: not any(map(alive, family)), seconds=45)
        return code

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL)
        self.process.kill()
        self.process.communicate()
        self.scratch.cleanup()


def completed(words, code=0, **options):
    """The output of a command that ends with this exit code."""
    with Command(words, **options) as command:
        assert command.wait() == code, command.output
        return command.output


def require(*words):
    """Skip the test where this cannot be run, as where namespaces are not permitted."""
    try:
        subprocess.run(words, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        pytest.skip(f"cannot run `{' '.join(words)}` here: {getattr(error, 'stderr', error)}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(words, port, **options):
    with Command(words, **options) as server:
        wait_for(lambda: answers(port), server)
        yield server


class Desk:
    """Where toy models sign in. With a limit, only so many jobs go on, and the next ones wait."""

    def __init__(self, path):
        self.path = path
        path.mkdir()

    @property
    def visits(self):
        return [json.loads(path.read_text()) for path in self.path.glob("*.json")]

    def allow(self, jobs=1_000_000):
        (self.path / "limit").write_text(str(jobs))

    def allow_more(self, jobs, *running):
        """Returns once one more than that has begun, and waits."""
        limit = len(self.visits) + jobs
        self.allow(limit)
        wait_for(lambda: len(self.visits) > limit, *running)


def toy_project(folder, desk, trials=4, toy=None, **sections):
    """Write prices, the plug-in and `toy.yaml` into a folder."""
    folder.mkdir(exist_ok=True)
    garch_prices(["A"]).to_csv(folder / "prices.csv")
    (folder / TOY_MODELS.name).write_text(TOY_MODELS.read_text())
    config = {
        "plugins": [TOY_MODELS.name],
        "data": {"source": "prices.csv"},
        "models": {"toy": {"desk": str(desk.path)} | (toy or {"width": {"low": 0.5, "high": 2.0}})},
        "search": {"trials": trials, "epochs": 1},
        "final": {"seeds": 2},
    }
    (folder / "toy.yaml").write_text(yaml.safe_dump(config | sections))


def journal(folder, *kinds):
    """Every whole line, replaced records included, so that repeated work shows."""
    path = folder / "journal.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [record for record in map(json.loads, lines) if record["kind"] in kinds]


def mlflow_runs(uri, experiment):
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    return client.search_runs([client.get_experiment_by_name(experiment).experiment_id])


def assert_mirrored(folder, runs):
    """Each record has exactly one MLflow run, and none is left running."""
    records = journal(folder, "trial", "validation", "final")
    keys = [run.data.tags["gantune.key"] for run in runs]
    children = [run.data.tags["gantune.key"] for run in runs if "mlflow.parentRunId" in run.data.tags]
    assert sorted(children) == sorted(record["id"] for record in records)
    assert len(keys) == len(set(keys))
    assert "RUNNING" not in {run.info.status for run in runs}
