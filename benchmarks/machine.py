"""The hardware that a benchmark's figures belong to."""

import os
import platform
from importlib.metadata import version
from pathlib import Path


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    cpu = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.processor())
    return f"{cpu}, {os.cpu_count()} cores, torch {version('torch')}"
