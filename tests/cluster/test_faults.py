"""A run on a private Ray, with its driver, its workers or its disk failing."""

import json
import os
import signal
from pathlib import Path

import pandas as pd
import psutil
import pytest
from processes import (
    GANTUNE,
    Command,
    Desk,
    alive,
    assert_mirrored,
    completed,
    journal,
    mlflow_runs,
    require,
    toy_project,
    wait_for,
)

import gantune
from gantune.search.folder import RunFolder
from gantune.search.mirror_process import local_uri

pytestmark = pytest.mark.slow

RUN = [*GANTUNE, "run", "toy.yaml", "--out", "out"]
ONE_SLOT = {"RAY_OVERRIDE_RESOURCES": json.dumps({"CPU": 1})}
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def test_a_run_survives_every_way_of_stopping_its_driver_and_takes_a_larger_budget(tmp_path):
    desk, out = Desk(tmp_path / "desk"), tmp_path / "out"
    toy_project(tmp_path, desk, trials=10)
    options = {"cwd": tmp_path, "env": ONE_SLOT}

    with Command(RUN, **options) as killed_in_the_search:
        desk.allow_more(4, killed_in_the_search)
        assert "Another process is writing" in completed(RUN, code=2, **options)
        assert gantune.load(out).status().state == "running"
        killed_in_the_search.stop(signal.SIGKILL)
    before = journal(out, "trial")
    for name, torn in (("journal.jsonl", '{"id": "torn'), ("trials.csv", 'A,toy,4,failed,"torn')):
        with (out / name).open("a") as file:
            file.write(torn)
    status = gantune.load(out).status()
    assert (status.state, status.done) == ("interrupted", 4)

    def stop_after(jobs, words, number):
        with Command(words, **options) as stopped:
            desk.allow_more(jobs, stopped)
            # A terminal sends Ctrl-C to the whole group, as `timeout` and service managers do SIGTERM.
            assert stopped.stop(number, whole_group=True) == 1
            assert stopped.output.endswith("the same command resumes.\n")
            assert "Traceback" not in stopped.output

    stop_after(6, RUN, signal.SIGINT)
    first_ten = journal(out, "trial")
    assert len(first_ten) == 10 and first_ten[:4] == before
    run_more = [*RUN, "--set", "search.trials=20"]
    stop_after(2, run_more, signal.SIGTERM)

    with Command(run_more, **options) as killed_in_the_final_stage:
        desk.allow_more(8 + 2, killed_in_the_final_stage)
        killed_in_the_final_stage.stop(signal.SIGKILL)
    assert [record["repeat"] for record in journal(out, "final") if record["model"] == "toy"] == [0]

    desk.allow()
    with Command(run_more, **options) as killed_in_the_report:
        # Nobody reads this pipe, so writing the report blocks.
        os.mkfifo(out / f".report.html.{killed_in_the_report.process.pid}")
        wait_for((out / "summary.csv").exists, killed_in_the_report)
        killed_in_the_report.stop(signal.SIGKILL)

    assert "Report: " in completed(run_more, **options)
    trials = journal(out, "trial")
    assert trials[:10] == first_ten
    assert len({trial["settings"]["width"] for trial in trials}) == 20
    assert [trial["trial"] for trial in trials] == list(pd.read_csv(out / "trials.csv")["trial"]) == list(range(20))
    assert len(desk.visits) == 20 + 3 + 4, "trials, retrainings, and the jobs that were cut short"
    assert_mirrored(out, mlflow_runs(local_uri(RunFolder(out)), "toy"))


def test_lost_workers_are_retried_a_bounded_number_of_times(tmp_path):
    require(*OWN_MOUNTS, "mount", "--bind", str(tmp_path), "/sys/fs/cgroup")
    desk, cgroup = Desk(tmp_path / "desk"), tmp_path / "cgroup"
    faults = ["none", "killed once", "exceeds its own cap", "exceeds the machine's cap"]
    toy_project(tmp_path, desk, toy={"fault": faults}, search={"method": "grid", "epochs": 1})

    # Ray's own memory monitor does the killing. It reads a control group whose usage this test sets.
    cap = 2**32
    cgroup.mkdir()
    (cgroup / "memory.max").write_text(f"{cap}\n")
    (cgroup / "cpu.max").write_text("max 100000\n")

    def account_for_memory():
        hog = int((desk.path / "hog").read_text() or 0) if (desk.path / "hog").exists() else 0
        used = cap if hog and psutil.pid_exists(hog) and alive(psutil.Process(hog)) else cap // 8
        stat = f"anon {used}\nshmem 0\ninactive_file 0\nactive_file 0\n"
        for name, text in (("memory.current", f"{used}\n"), ("memory.stat", stat)):
            (cgroup / "draft").write_text(text)
            (cgroup / "draft").replace(cgroup / name)

    account_for_memory()
    capped = [*OWN_MOUNTS, "sh", "-c", 'mount --bind cgroup /sys/fs/cgroup && exec "$@"', "sh", *RUN]
    with Command(capped, cwd=tmp_path, env=ONE_SLOT) as run:
        wait_for(lambda: account_for_memory() or run.process.poll() is not None)
        assert run.wait() == 0, run.output
        assert "Traceback" not in run.output and "raylet" not in run.output

    trials = {trial["settings"]["fault"]: trial for trial in journal(tmp_path / "out", "trial")}
    tries = [visit["fault"] for visit in desk.visits]
    assert [trials[fault]["state"] for fault in faults] == ["complete", "complete", "failed", "failed"]
    assert [tries.count(fault) for fault in faults[1:]] == [2, 3, 3]
    assert trials["exceeds its own cap"]["error"].startswith("MemoryError")
    assert trials["exceeds the machine's cap"]["error"] == "its worker was lost 3 times: it ran out of memory"


def test_a_full_disk_is_a_clear_error_and_the_folder_resumes(tmp_path):
    require(*OWN_MOUNTS, "mount", "-t", "tmpfs", "small", str(tmp_path))
    desk = Desk(tmp_path / "desk")
    toy_project(tmp_path, desk, trials=12)
    (tmp_path / "out").mkdir()
    mount = "mount -t tmpfs -o size=16m small out && echo mounted && read never"
    with Command([*OWN_MOUNTS, "sh", "-c", mount], cwd=tmp_path) as disk:
        wait_for(lambda: "mounted" in disk.output, disk)
        out = Path(f"/proc/{disk.process.pid}/cwd/out")
        inside = ["nsenter", f"--target={disk.process.pid}", "--user", "--mount", "--preserve-credentials", "--wd"]
        with Command([*inside, *RUN], env=ONE_SLOT) as run:
            desk.allow_more(2, run)
            with pytest.raises(OSError, match="No space left"):
                (out / "filler").write_bytes(bytes(2**24))
            desk.allow()
            assert run.wait() == 1, run.output
            assert "The disk is full" in run.output and "Traceback" not in run.output
        before = journal(out, "trial")
        (out / "filler").unlink()
        assert "MLflow" not in completed([*inside, *RUN], env=ONE_SLOT)
        trials = journal(out, "trial")
    assert trials[: len(before)] == before
    assert [trial["trial"] for trial in trials] == list(range(12))
