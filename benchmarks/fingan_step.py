"""One FINGAN-BiLSTM training step beside the plain PyTorch one: the same sizes, one thread, in turns.

It needs only torch and numpy: `PYTHONPATH=. python benchmarks/fingan_step.py --device cuda` in a checkout.
The plain step has a process of its own, since gantune changes a setting of the allocator.
"""

import argparse
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import plain_fingan
import torch
from machine import describe_machine

from gantune.data.problem import Problem
from gantune.models.hardware import cpu_has_bfloat16, prepare_runtime
from gantune.models.registry import find_model

ROUNDS, STEPS = 5, 12
STEPS_PER_TRIAL = 1000 * 7  # the paper's epochs, on five years of daily prices


def step_milliseconds(size: str, precision: str, device: str) -> float:
    names = ("noise", "generator_units", "discriminator_units", "predictor_units")
    settings = dict(zip(names, plain_fingan.SIZES[size], strict=True)) | {"aux_loss": "l1", "aux_weight": 0.01}
    model = find_model("returns", "fingan-bilstm").build(settings, prepare_runtime(0, precision, device == "cuda"))
    rows = STEPS * plain_fingan.BATCH
    returns = np.random.default_rng(0).standard_normal(rows + 1)
    dates = np.arange(rows + 1).astype("datetime64[D]")
    model.start(Problem("noise", dates[:-1], returns[:-1, None], returns[1:], dates[1:], np.arange(rows)), {})
    epochs = model.epochs()
    # Reading a loss waits for the device.
    float(next(epochs)["loss_predictor"])
    start = time.perf_counter()
    float(next(epochs)["loss_predictor"])
    return 1000 * (time.perf_counter() - start) / model.steps_per_epoch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    device = parser.parse_args().device
    precisions = ["float32", "bfloat16"] if device == "cuda" or cpu_has_bfloat16() else ["float32"]
    gpu = f", {torch.cuda.get_device_name()}" if device == "cuda" else ""
    print(f"{describe_machine()}{gpu}, median of {ROUNDS} rounds")
    with ProcessPoolExecutor(1, get_context("spawn"), torch.set_num_threads, (1,)) as apart:
        for size in plain_fingan.SIZES:
            rounds = [
                {"plain": apart.submit(plain_fingan.step_milliseconds, size, STEPS, device).result()}
                | {precision: step_milliseconds(size, precision, device) for precision in precisions}
                for _ in range(ROUNDS)
            ]
            median = {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}
            for name, step in median.items():
                hourly = 3600e3 / (step * STEPS_PER_TRIAL)
                print(f"{size:6}{name:9}{step:7.1f} ms{median['plain'] / step:6.2f}x{hourly:7.1f} trials an hour")


if __name__ == "__main__":
    main()
