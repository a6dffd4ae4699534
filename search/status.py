"""Where a run stands. It reads only the journal, so it is safe while the run goes on, and after a crash."""

from dataclasses import dataclass

import pandas as pd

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
    columns = ["kind", "asset", "model", "trial", "state", "value", "error"]
    records = pd.DataFrame(list(RunFolder(folder.path).journal.records.values()), columns=columns)
    trials = records[records["kind"] == "trial"]
    keys = ["asset", "model"]
    studies = pd.DataFrame(index=pd.MultiIndex.from_product([info["splits"], info["budgets"]], names=keys))
    studies["budget"] = studies.index.get_level_values("model").map(info["budgets"])
    for state in ("complete", "pruned", "failed"):
        studies[state] = trials[trials["state"] == state].groupby(keys).size().reindex(studies.index, fill_value=0)
    complete = trials[trials["state"] == "complete"].astype({"value": float})
    best = complete.sort_values("value", ascending=info["objective_signs"][0] > 0).groupby(keys).first()
    studies["best"], studies["trial"] = best["value"], best["trial"].astype("Int64")
    failures = records[records["state"] == "failed"].groupby([*keys, "error"]).size().reset_index(name="count")
    budget = int(studies["budget"].sum())
    return Status(folder.state(), info["objectives"][0], len(trials), budget, studies.reset_index(), failures)
