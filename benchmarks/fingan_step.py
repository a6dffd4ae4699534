"""One FINGAN-BiLSTM training step beside the plain PyTorch one: the same sizes, one thread, in turns."""

import platform
import statistics
import time
from pathlib import Path

import numpy as np
import plain_fingan
import torch

from gantune.data.problem import Problem
from gantune.models.hardware import cpu_has_bfloat16, prepare_runtime
from gantune.models.registry import find_model

ROUNDS, STEPS = 5, 20


def step_milliseconds(size: str, precision: str) -> float:
    names = ("noise", "generator_units", "discriminator_units", "predictor_units")
    settings = dict(zip(names, plain_fingan.SIZES[size], strict=True)) | {
        "aux_loss": "l1",
        "aux_weight": 0.01,
    }
    model = find_model("returns", "fingan-bilstm").build(settings, prepare_runtime(0, precision))
    rows = STEPS * plain_fingan.BATCH
    returns = np.random.default_rng(0).standard_normal(rows + 1)
    dates = np.arange(rows + 1).astype("datetime64[D]")
    model.start(Problem("noise", dates[:-1], returns[:-1, None], returns[1:], dates[1:], np.arange(rows)), {})
    epochs = model.epochs()
    next(epochs)
    start = time.perf_counter()
    next(epochs)
    return 1000 * (time.perf_counter() - start) / model.steps_per_epoch


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.processor())


def main() -> None:
    torch.set_num_threads(1)
    precisions = ["float32", "bfloat16"] if cpu_has_bfloat16() else ["float32"]
    print(f"{cpu_name()}, torch {torch.__version__}, median of {ROUNDS} rounds")
    for size in plain_fingan.SIZES:
        times: dict[str, list[float]] = {name: [] for name in ["plain", *precisions]}
        for _ in range(ROUNDS):
            times["plain"].append(plain_fingan.step_milliseconds(size, STEPS, "cpu"))
            for precision in precisions:
                times[precision].append(step_milliseconds(size, precision))
        plain = statistics.median(times["plain"])
        for precision in precisions:
            tuned = statistics.median(times[precision])
            print(f"{size:6} {precision:9} plain {plain:6.1f} ms  gantune {tuned:5.1f} ms  {plain / tuned:.2f}x")


if __name__ == "__main__":
    main()
