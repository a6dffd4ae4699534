"""Run or resume the searches behind docs/results.md, then write that page from their folders.

The price files are not part of gantune: GANTUNE_TEST_DATA names their folder. The page covers every search that is
complete in FOLDER and names this machine, so write it where the searches ran.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import scenarios
from machine import describe_machine
from scipy.stats import binomtest

import gantune

ROOT = Path(__file__).resolve().parent.parent
TEMPLATE = Path(__file__).with_suffix(".md.jinja")
PLANTED_ROWS = 2000

WITH_AND_WITHOUT_GAN = "--set 'models=[bilstm, bilstm-wgan]'"
BRENT = "volatility --data brent.csv --set data.start=2012-06-05 --set data.end=2022-06-27"
SEARCHES = {
    "yahoo": "fx --data fx_yahoo.csv --set data.start=2020-01-01 --set data.end=2024-12-30 "
    "--set 'models=[bilstm, fingan-bilstm, garch-fingan]'",
    "panel": f"levels --data panel.csv {WITH_AND_WITHOUT_GAN}",
    "brent": BRENT,
    "brent_trailing": f"{BRENT} --set task_options.target=trailing",
    "sydney": f"levels --data sydney_temperature.csv {WITH_AND_WITHOUT_GAN} --set data.assets=tmean_c "
    "--set data.start=2013-01-01 --set data.end=2023-12-31",
    "planted": "fx --data planted.csv --set 'models=[garch-fingan]'",
    "panel_yahoo": f"levels --data panel_yahoo.csv {WITH_AND_WITHOUT_GAN}",
    "ecb": "fx",
}


def search(name: str, folder: Path) -> None:
    """The command runs where its price file lies, so it is exactly the one that the page shows."""
    place = folder
    if name == "planted":
        plant_effects(folder / "planted.csv")
    elif "--data" in SEARCHES[name]:
        place = Path(os.environ.get("GANTUNE_TEST_DATA") or sys.exit("Set GANTUNE_TEST_DATA to the prices' folder."))
    command = [sys.executable, "-m", "gantune", "run", *shlex.split(SEARCHES[name]), "--out", folder / name]
    subprocess.run(command, cwd=place, check=True)


def plant_effects(file: Path) -> None:
    sys.path.append(str(ROOT / "tests"))
    from effects import EFFECTS
    from small_runs import as_prices

    rng = np.random.default_rng(0)
    as_prices({name: effect(PLANTED_ROWS, rng) for name, effect in EFFECTS.items()}).to_csv(file)


def check_simulations(run: gantune.Run, model: str = "garch-fingan") -> dict[str, Any]:
    real = np.log(run.prices).apply(lambda column: column.dropna().diff())
    paths = scenarios.long_paths(run, model, real)
    breaches, days = scenarios.portfolio_breaches(run, model, real)
    return {
        "finite": bool(paths["finite"].all()),
        "volatility": paths["volatility / real"].to_dict(),
        "kurtosis": paths["kurtosis"].to_dict(),
        "clustering": paths["lag-1 autocorrelation of sizes"].to_dict(),
        "rank_gap": scenarios.rank_correlation_gap(run, model, real),
        "breaches": breaches,
        "days": days,
        "p": binomtest(breaches, days, 0.01).pvalue,
    }


@dataclass
class Finished:
    """The figures that the page takes from one run."""

    run: gantune.Run

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.run.summary

    @property
    def searched(self) -> pd.DataFrame:
        return self.summary[~self.summary["baseline"]]

    @property
    def models(self) -> list[str]:
        return list(self.summary["model"].unique())

    @property
    def baselines(self) -> list[str]:
        return list(self.summary.loc[self.summary["baseline"], "model"].unique())

    def by_asset(self, metric: str) -> pd.DataFrame:
        return self.summary.pivot(index="asset", columns="model", values=metric)

    def mean(self, metric: str, over: str | None = None) -> pd.Series:
        """Each model's mean over assets, as a share of the model `over` if given. A missing score leaves no mean."""
        scores = self.by_asset(metric)
        return (scores.div(scores[over], axis=0) if over else scores).mean(skipna=False)

    def verdicts(self, model: str | None = None) -> dict[str, int]:
        rows = self.summary[self.summary["model"] == model] if model else self.searched
        return {verdict: int((rows["verdict"] == verdict).sum()) for verdict in ("better", "inconclusive", "worse")}

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.run.folder / "tables" / f"{name}.csv", index_col="model")

    def persistence_r2(self, window: int) -> float:
        """What "the same as today" scores in the test period, on the standard deviation of the last returns."""
        ((asset, split),) = self.run.info["splits"].items()
        volatility = np.log(self.run.prices[asset].dropna()).diff().rolling(window).std()
        errors, actual = volatility.diff()[split["test"] :], volatility[split["test"] :]
        return 1 - errors.pow(2).mean() / actual.var(ddof=0)


def finished_in(folder: Path) -> dict[str, Finished]:
    runs = {name: gantune.load(folder / name) for name in SEARCHES if (folder / name / "run.json").exists()}
    return {name: Finished(run) for name, run in runs.items() if run.info["state"] == "complete"}


def write_page(folder: Path, page: Path) -> None:
    runs = finished_in(folder)
    simulation = None
    if "yahoo" in runs:
        # These are slow, so they are kept for as long as the run is the same.
        stored = folder / f"simulation-{runs['yahoo'].run.info['id']}.json"
        if not stored.exists():
            stored.write_text(json.dumps(check_simulations(runs["yahoo"].run)))
        simulation = json.loads(stored.read_text())
    pages = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters["f"] = lambda value, form=".3f": "" if pd.isna(value) else format(value, form).replace("-", "−")
    text = pages.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        runs=runs, commands=SEARCHES, simulation=simulation, planted_rows=PLANTED_ROWS, machine=describe_machine()
    )
    page.write_text(text.strip() + "\n", encoding="utf-8")
    left_out = [name for name in SEARCHES if name not in runs]
    print(f"Wrote {page} from: {', '.join(runs)}. Left out: {', '.join(left_out) or 'none'}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="holds a run folder for each search")
    parser.add_argument("--run", nargs="*", choices=SEARCHES, default=SEARCHES, help="default: all; empty: none")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/results.md")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.run:
        search(name, folder)
    write_page(folder, arguments.page)


if __name__ == "__main__":
    main()
