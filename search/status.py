"""Where a run stands. It reads only small files, so it is quick, and safe while the run goes on."""

from dataclasses import dataclass

import pandas as pd

from ..files import read_csv
from .folder import RunFolder


@dataclass(frozen=True)
class Status:
    """`studies` has each one's counts and best value so far; `failures` counts each distinct reason."""

    state: str
    objective: str
    done: int
    budget: int
    studies: pd.DataFrame
    failures: pd.DataFrame


def read_status(folder: RunFolder) -> Status:
    info = folder.read_info()
    trials = _rows(folder, "trials.csv")
    keys = ["asset", "model"]
    studies = pd.DataFrame(index=pd.MultiIndex.from_product([info["splits"], info["budgets"]], names=keys))
    studies["budget"] = studies.index.get_level_values("model").map(info["budgets"])
    for state in ("complete", "pruned", "failed"):
        studies[state] = trials[trials["state"] == state].groupby(keys).size().reindex(studies.index, fill_value=0)
    complete = trials[trials["state"] == "complete"].astype({"value": float})
    best = complete.sort_values("value", ascending=info["objective_signs"][0] > 0).groupby(keys).first()
    studies["best"], studies["trial"] = best["value"], best["trial"].astype("Int64")
    everything = pd.concat([trials, _rows(folder, "validation.csv"), _rows(folder, "results.csv")])
    failures = everything[everything["state"] == "failed"].groupby([*keys, "error"]).size().reset_index(name="count")
    budget = int(studies["budget"].sum())
    return Status(folder.state(), info["objectives"][0], len(trials), budget, studies.reset_index(), failures)


def _rows(folder: RunFolder, name: str) -> pd.DataFrame:
    columns = ["asset", "model", "trial", "state", "value", "error"]
    path = folder.path / name
    return read_csv(path).reindex(columns=columns) if path.exists() else pd.DataFrame(columns=columns)
