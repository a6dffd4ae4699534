import re
import sys

import pytest
from processes import GANTUNE, Desk, completed, free_port, journal, require, toy_project

import gantune
from gantune.cluster.connect import check_address
from gantune.cluster.submitted import JOB_VARIABLE, RESULTS_VARIABLE
from gantune.search.folder import RunFolder

# An address and a default route, as a laptop has, so that Ray could listen there or call out. They lead nowhere.
NETWORK = (
    "ip link set lo up && ip link add name eth0 type veth peer name nowhere && ip address add 10.201.0.2/24 dev eth0 "
    "&& ip link set eth0 up && ip link set nowhere up && ip route add default via 10.201.0.1"
)
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", f'{NETWORK} && exec "$@"', "sh"]
TRACED = ["strace", "--follow-forks", "--seccomp-bpf", "-qq", "--trace=bind,connect,sendto,sendmsg,sendmmsg"]

RUNS = """
import os, signal, sys, tempfile, types
from pathlib import Path

import ray

import gantune
from gantune.cluster.connect import LOOPBACK_ONLY, QUIET, environment, private_home
from gantune.models.historical import Historical


@gantune.register_model("stranded")
class Stranded(Historical):
    library = sys.modules["only_on_the_driver"] = types.ModuleType("only_on_the_driver")


def state():
    return os.environ["HOME"], os.getcwd(), signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT)


before = state()
gantune.run("toy.yaml", quiet=True)
assert not ray.is_initialized() and state() == before

ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
with tempfile.TemporaryDirectory(dir="/tmp") as home, environment(QUIET | LOOPBACK_ONLY | private_home(Path(home))):
    ray.init("local", num_cpus=1, include_dashboard=False, logging_level="ERROR", _temp_dir=home)
    for change in ({"resources.gpus_per_trial": 1}, {"models": ["stranded"]}):
        try:
            gantune.run("toy.yaml", set=change, out="refused", quiet=True)
        except gantune.UserError as error:
            print(error)
    from gantune.search import tune_runner

    patience, tune_runner.MOST_MINUTES_WITHOUT_A_WORKER = tune_runner.MOST_MINUTES_WITHOUT_A_WORKER, 0
    with environment({"GANTUNE_NODE_TYPES": "{never: {resources: {CPU: 1, GPU: 1}, max_workers: 1}}"}):
        try:
            gantune.run("toy.yaml", out="starved", quiet=True)
        except gantune.RunIncomplete as error:
            print(error)
    tune_runner.MOST_MINUTES_WITHOUT_A_WORKER = patience
    print(len(gantune.run("toy.yaml", set={"search.trials": 5}, quiet=True).trials), "trials")
    print("Ray is still ours:", ray.get(ray.remote(lambda: True).remote()))
    ray.shutdown()
"""


@pytest.mark.slow
def test_runs_in_one_process_stay_on_loopback_and_leave_the_callers_ray_alone(tmp_path):
    require(*ISOLATED, *TRACED, "true")
    toy_project(tmp_path, Desk(tmp_path / "desk"))
    home = tmp_path / "home"
    home.mkdir()
    words = [*ISOLATED, *TRACED, "--output=calls", sys.executable, "-c", RUNS]
    output = completed(words, cwd=tmp_path, env={"HOME": str(home)})

    assert "No machine has the 1 CPU and 1 GPU" in output
    assert "A worker cannot start its job: ModuleNotFoundError: No module named 'only_on_the_driver'" in output
    assert "No machine has taken a job" in output
    assert journal(tmp_path / "refused", "trial") == []
    assert "5 trials" in output and "Ray is still ours: True" in output
    calls = (tmp_path / "calls").read_text(errors="replace")
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not list(home.glob("*ray*"))


LEAN = """
import os, sys, psutil, ray
from gantune.cluster.connect import connected

with connected(use_gpus=False, worker_module="colorsys"):
    assert ray.get(ray.remote(lambda: (os.environ["HOME"], "colorsys" in sys.modules)).remote()) == (sys.argv[1], True)
    print([child.cmdline()[:3] for child in psutil.Process().children(recursive=True)])
"""


@pytest.mark.slow
def test_a_lean_ray_has_no_spare_processes_and_its_workers_have_the_users_home(tmp_path):
    processes = completed([sys.executable, "-c", LEAN, tmp_path], env={"HOME": str(tmp_path)})
    assert "gcs_server" in processes
    assert not re.search(r"(dashboard|monitor|agent|main)\.py|ray::\w*Agent", processes)


@pytest.mark.parametrize("address", ["http://127.0.0.1:8265", "ray://127.0.0.1:10001", "head", "127.0.0.1:port"])
def test_an_address_of_the_wrong_kind_points_to_job_submission(address):
    with pytest.raises(gantune.UserError, match=r"HOST:PORT.*ray job submit"):
        check_address(address)


def test_an_address_where_nothing_answers_is_refused_before_anything_is_stored(tmp_path):
    with pytest.raises(gantune.UserError, match="No Ray cluster answers"):
        gantune.run("demo", out=tmp_path / "out", address=f"127.0.0.1:{free_port()}", quiet=True)
    assert not (tmp_path / "out").exists()


def test_in_a_job_a_relative_folder_outlives_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.setenv(JOB_VARIABLE, "{}")
    monkeypatch.setenv(RESULTS_VARIABLE, str(tmp_path))
    assert RunFolder("runs/fx").path == tmp_path / "runs/fx"
    assert RunFolder(tmp_path / "elsewhere").path == tmp_path / "elsewhere"
    with pytest.raises(gantune.UserError, match=r"not on the cluster.*git ignores"):
        gantune.run("demo", data="ignored.csv", quiet=True)


@pytest.mark.slow
def test_fetch_refuses_to_overwrite_and_names_an_address_that_does_not_answer(tmp_path):
    (tmp_path / "mine").write_text("")
    fetch = [*GANTUNE, "fetch", "runs/fx", "--address", f"http://127.0.0.1:{free_port()}"]
    assert "is there already" in completed([*fetch, "--out", tmp_path], code=2)
    assert completed(fetch, code=2, cwd=tmp_path).startswith("Error: No Ray Jobs API answers")
