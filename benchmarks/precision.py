"""Whether bfloat16 costs accuracy: each network is trained twice from the same seed, and scored on validation."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from multiprocessing import get_context

import pandas as pd
from machine import describe_machine
from whole_search import CURRENCIES

from gantune.search.campaign import Orders
from gantune.search.config_file import read_config
from gantune.search.jobs import Slot
from gantune.search.preparation import prepare

MODELS, SEEDS, EPOCHS = ["fingan-bilstm", "bilstm"], range(3), 16


@cache
def orders() -> Orders:
    return Orders(prepare(read_config({"data": CURRENCIES, "models": MODELS}).config, None))


def change(case: tuple[str, str, int]) -> float:
    """By how many percent bfloat16 raises the CRPS of the default settings."""
    model, asset, seed = case
    winner = {"settings": {}, "seed": seed, "best_epoch": EPOCHS, "trial": 0}
    job = orders().retrain(asset, model, winner, "search").job
    low, full = (list(job.run(Slot(precision=each), {}))[-1].record["loss"] for each in ("bfloat16", "float32"))
    return 100 * (low / full - 1)


def main() -> None:
    cases = list(product(MODELS, CURRENCIES["assets"], SEEDS))
    with ProcessPoolExecutor(os.cpu_count(), get_context("spawn")) as pool:
        changes = pd.Series(pool.map(change, cases), pd.MultiIndex.from_tuples(cases))
    print(f"{describe_machine()}. The change in CRPS from float32 to bfloat16, in percent:")
    print(changes.groupby(level=0).agg(["count", "mean", "sem", "max"]).round(3))


if __name__ == "__main__":
    main()
