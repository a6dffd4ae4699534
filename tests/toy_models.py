"""A plug-in for tests of the machinery: a model that costs nothing, and waits or fails on request."""

import json
import os
import resource
import signal
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import psutil
import ray

import gantune
from gantune.models.historical import Historical


@gantune.register_model("toy")
class Toy(Historical):
    @dataclass(frozen=True)
    class Settings:
        width: float = gantune.setting(1.0, "Scales the forecast distribution.")
        desk: str = gantune.setting("", "A folder where each job signs in, and waits for its turn.")
        fault: str = gantune.setting("none", "What goes wrong.")

    def start(self, problem, shared):
        super().start(problem, shared)
        self.returns = self.returns * self.settings.width
        if self.settings.desk:
            desk = Path(self.settings.desk)
            earlier = self.sign_in(desk)
            while (desk / "limit").exists() and len(earlier) >= int((desk / "limit").read_text() or 0):
                time.sleep(0.05)
            self.fail(desk, first_try=self.runtime.seed not in [visit["seed"] for visit in earlier])

    def sign_in(self, desk):
        earlier = [json.loads(path.read_text()) for path in desk.glob("*.json")]
        visit = {
            "seed": self.runtime.seed,
            "fault": self.settings.fault,
            "pid": os.getpid(),
            "machine": ray.util.get_node_ip_address(),
            "gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
            "code": gantune.__file__,
        }
        (draft := desk / uuid.uuid4().hex).write_text(json.dumps(visit))
        draft.rename(draft.with_suffix(".json"))
        return earlier

    def fail(self, desk, first_try):
        fault = self.settings.fault
        if fault == "killed once" and first_try:
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "exceeds its own cap":
            before = resource.getrlimit(resource.RLIMIT_AS)
            resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**28, before[1]))
            try:
                bytearray(2**30)
            finally:
                resource.setrlimit(resource.RLIMIT_AS, before)
        if fault == "exceeds the machine's cap":
            (desk / "hog").write_text(str(os.getpid()))
            time.sleep(600)
