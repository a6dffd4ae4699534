import re
import shlex
from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

from gantune.cluster.autoscaling import NODE_TYPES_VARIABLE, Autoscaling
from gantune.cluster.capacity import Capacity
from gantune.cluster.submitted import DEFAULT_RESULTS

ROOT = Path(__file__).parents[2]
RESULTS_IN_THE_IMAGE = DEFAULT_RESULTS.replace("~", "/home/ray")


def launch_file(name):
    """With Ray's defaults filled in, since some of those are unsafe."""
    return prepare_config(yaml.safe_load((ROOT / "cluster" / f"{name}.yaml").read_text()))


def start_options(command):
    """As Ray's own command line reads them."""
    from ray.scripts.scripts import start

    words = shlex.split(command)
    assert words[:2] == ["ray", "start"]
    return start.make_context("start", words[2:]).params


def ray_job():
    claim, job = yaml.safe_load_all((ROOT / "cluster/kuberay.yaml").read_text())
    return claim, job["spec"]["rayClusterSpec"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", ["aws", "gcp", "local"])
def test_ray_accepts_the_file_and_it_opens_no_port(name):
    config = launch_file(name)
    validate_config(config)
    assert start_options(config["head_start_ray_commands"][-1])["dashboard_host"] == "127.0.0.1"
    assert start_options(config["worker_start_ray_commands"][-1])["address"] == "$RAY_HEAD_IP:6379"
    assert config["auth_mode"] == "token"
    assert "security_group" not in config["provider"]
    assert "ray-wheels" not in str(config), "Ray's default installs a nightly build"
    assert config["docker"]["head_run_options"][0].endswith(f":{RESULTS_IN_THE_IMAGE}")


@pytest.mark.parametrize("name", ["aws", "gcp"])
def test_a_cloud_starts_with_no_workers_and_a_run_asks_for_spot_gpus(name):
    config = launch_file(name)
    workers = config["available_node_types"]["gpu"]
    assert workers["min_workers"] == 0
    assert "spot" in str(workers["node_config"]).lower()
    capacity = Capacity(1, "auto", lambda: [{"CPU": 0}], Autoscaling.from_launch_file(config))
    assert (capacity.per_trial, capacity.slots()) == ({"CPU": 1, "GPU": 0.25}, 32)


def test_the_ray_job_describes_its_own_workers_and_keeps_its_results():
    claim, cluster = ray_job()
    head, (group,) = cluster["headGroupSpec"], cluster["workerGroupSpecs"]
    (container,), (volume,) = head["template"]["spec"]["containers"], head["template"]["spec"]["volumes"]
    limits = group["template"]["spec"]["containers"][0]["resources"]["limits"]
    described = {each["name"]: yaml.safe_load(each["value"]) for each in container["env"]}[NODE_TYPES_VARIABLE]
    resources = {"CPU": limits["cpu"], "GPU": limits["nvidia.com/gpu"]}
    assert described == {group["groupName"]: {"resources": resources, "max_workers": group["maxReplicas"]}}
    assert (head["serviceType"], group["minReplicas"]) == ("ClusterIP", 0)
    assert container["volumeMounts"] == [{"name": volume["name"], "mountPath": RESULTS_IN_THE_IMAGE}]
    assert volume["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]


def test_versions_match_the_constraints():
    version = re.search(r"^ray==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]
    assert ray_job()[1]["rayVersion"] == version
    for name in ("aws.yaml", "gcp.yaml", "local.yaml", "Dockerfile"):
        text = (ROOT / "cluster" / name).read_text()
        assert set(re.findall(r"rayproject/ray:([\d.]+-py\d+)", text)) == {f"{version}-py311"}
        assert "--constraint /tmp/source/constraints.txt" in text
