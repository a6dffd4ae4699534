"""The figures of a finished `returns` run: test scores, and how its simulations compare with the real prices.

Usage: scenarios.py RUN [MODEL]
"""

import sys

import numpy as np
import pandas as pd
from scipy.stats import binomtest, kurtosis

import gantune
from gantune.search.folder import RunFolder
from gantune.search.scenarios import Scenarios
from gantune.search.trained import TrainedModels


def mean_scores(run: gantune.Run) -> pd.DataFrame:
    means = run.results.groupby(["model", "asset"], sort=False)[["ks", "crps", "breach_rate_99"]].mean()
    means["crps"] = means["crps"].div(means.loc["garch", "crps"], level="asset")
    return means.groupby("model", sort=False).mean().rename(columns={"crps": "crps / garch"})


def long_paths(run: gantune.Run, model: str, real: pd.DataFrame) -> pd.DataFrame:
    rows = {}
    for asset in real:
        paths = run.simulate(asset, model, days=2520, paths=200)["return"].to_numpy().reshape(200, -1)
        sizes = np.abs(paths)
        rows[asset] = {
            "finite": np.isfinite(paths).all(),
            "volatility / real": paths.std() / real[asset].std(),
            "kurtosis": np.median(kurtosis(paths, axis=1)),
            "lag-1 autocorrelation of sizes": np.corrcoef(sizes[:, 1:].ravel(), sizes[:, :-1].ravel())[0, 1],
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def rank_correlation_gap(run: gantune.Run, model: str, real: pd.DataFrame) -> float:
    paths = run.simulate(model=model, days=100, paths=200, drift=True)
    simulated = paths.pivot(index=["path", "date"], columns="asset", values="return")
    return (simulated.corr("spearman") - real.corr("spearman")).abs().max(axis=None)


def portfolio_breaches(run: gantune.Run, model: str, real: pd.DataFrame) -> tuple[int, int]:
    """Each test day's 99% VaR of the equally weighted portfolio, from the first seed and the prices before it."""
    models, prices = TrainedModels(RunFolder(run.folder)), run.prices
    chosen = {asset: records[:1] for asset, records in models.choose(None, model).items()}
    days = real.loc[max(split["test"] for split in run.info["splits"].values()) :].dropna()
    breaches = 0
    for seed, (day, actual) in enumerate(days.iterrows()):
        blocks = Scenarios(models, chosen, prices[prices.index < day], days=1, seed=seed, drift=True).blocks(4000)
        portfolio = np.mean([block["return"].to_numpy() for block in blocks], axis=0)
        breaches += actual.mean() < np.quantile(portfolio, 0.01)
    return int(breaches), len(days)


def main(folder: str, model: str = "garch-fingan") -> None:
    run = gantune.load(folder)
    real = np.log(run.prices).apply(lambda column: column.dropna().diff())
    print(mean_scores(run).round(4), long_paths(run, model, real).round(2), sep="\n\n")
    print(f"Largest gap in rank correlation: {rank_correlation_gap(run, model, real):.3f}")
    breaches, days = portfolio_breaches(run, model, real)
    print(f"Portfolio 99% VaR: {breaches} breaches in {days} days, p = {binomtest(breaches, days, 0.01).pvalue:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
