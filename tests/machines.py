"""Ray machines in namespaces of their own, on a network with no route out."""

import secrets
import shlex
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
from processes import Command, completed, require, wait_for

from gantune.cluster.connect import QUIET, private_home

HEAD_IP = "10.200.0.1"
JOBS_API = "http://127.0.0.1:8265"
# Every process of a machine ends with it.
OWN_NAMESPACES = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
QUICK_TO_MISS_A_MACHINE = {
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_timeout_ms": "1500",
    "RAY_health_check_initial_delay_ms": "0",
}
RAY_START = ["ray", "start", "--block", "--disable-usage-stats", "--object-store-memory=100000000"]


class Cluster(ExitStack):
    def __init__(self):
        super().__init__()
        require("unshare", "--map-root-user", *OWN_NAMESPACES, "ip", "link", "add", "type", "veth")
        # Short, because Ray's sockets lie in it.
        self.home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="gt", dir="/tmp")))
        self.env = QUIET | QUICK_TO_MISS_A_MACHINE | private_home(self.home)
        self.env |= {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_enable_worker_prestart": "0"}
        self.workers = 0

    def start_head(self, *options, env=None):
        network = "ip link set lo up && ip link add name lan type bridge && "
        network += f"ip address add {HEAD_IP}/24 dev lan && ip link set lan up"
        ray = [*RAY_START, "--head", f"--node-ip-address={HEAD_IP}", f"--temp-dir={self.home}", "--num-cpus=0"]
        words = ["unshare", "--map-root-user", *OWN_NAMESPACES, "sh", "-c", f'{network} && exec "$@"', "sh"]
        self.head = self.enter_context(Command([*words, *ray, *options], self.home, self.env | (env or {})))
        self.await_ray(self.head)

    def start_worker(self, *options, hidden=()):
        """It sees the `hidden` folders, and the head's home, as empty. Returns its command and its address."""
        self.workers += 1
        address, cable = f"10.200.0.{1 + self.workers}", f"cable{self.workers}"
        steps = [
            *(shlex.join(["mount", "-t", "tmpfs", "hidden", str(path)]) for path in (*hidden, self.home)),
            "echo {} > ~/ray_bootstrap_config.yaml && echo unplugged && read plugged",
            f"ip link set lo up && ip address add {address}/24 dev eth0 && ip link set eth0 up",
            'exec "$@"',
        ]
        ray = [*RAY_START, f"--address={HEAD_IP}:6379", f"--node-ip-address={address}", *options]
        words = [*self.entering("--user"), "unshare", *OWN_NAMESPACES, "sh", "-c", " && ".join(steps), "sh", *ray]
        worker = self.enter_context(Command(words, "/", self.env))
        wait_for(lambda: "unplugged" in worker.output, worker)
        plug = f"ip link add name {cable} type veth peer name eth0 netns {first_process(worker).pid} && "
        completed([*self.entering("--user", "--net"), "sh", "-c", f"{plug}ip link set {cable} master lan up"])
        worker.process.stdin.write(b"\n")
        worker.process.stdin.flush()
        return worker, address

    def await_ray(self, machine):
        wait_for(lambda: "Ray runtime started" in machine.output, machine)

    def entering(self, *namespaces):
        return ["nsenter", f"--target={first_process(self.head).pid}", "--preserve-credentials", *namespaces]

    def on_head(self, words, cwd):
        return Command(
            [*self.entering("--user", "--net", "--mount", "--pid"), "env", f"--chdir={cwd}", *words], env=self.env
        )

    def as_client(self, words, cwd):
        """As through an SSH tunnel: it reaches the head's loopback."""
        return Command([*self.entering("--user", "--net"), *words], cwd, self.env | {"RAY_ADDRESS": JOBS_API})


def first_process(machine):
    return psutil.Process(machine.process.pid).children()[0]


def pull_the_plug(machine):
    first_process(machine).send_signal(signal.SIGKILL)
    machine.wait()
