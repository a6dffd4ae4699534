"""Runs made up from a GARCH process whose true volatility is known, with no training."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from gantune.evaluation.losses import daily_loss
from gantune.evaluation.outcome import Outcome
from gantune.evaluation.registry import metrics_for, score
from gantune.evaluation.risk import distribution_columns, pit, risk_scores
from gantune.evaluation.tables import RunTables

LEVELS = [0.95, 0.975, 0.99]
TASKS = {"returns": ("crps", "fhs"), "levels": ("mse", "last-value"), "volatility": ("qlike", "har")}
AWKWARD_NAMES = ["EURUSD=X", "^GSPC", "BRK/B", "../x", "$A$", "=1+1", "<b>", "金"]
NORMAL_QUANTILES = norm.ppf((np.arange(200) + 0.5) / 200)


def garch(rng, paths, days, alpha=0.1, beta=0.85, leverage=0.0):
    """Returns with a variance of about 1e-4, and their true volatility. Both are (paths, days)."""
    shocks, volatility = rng.standard_normal((days, paths)), np.empty((days, paths))
    variance = np.ones(paths)
    for day, shock in enumerate(shocks):
        volatility[day] = np.sqrt(variance)
        reaction = (alpha + leverage * (shock < 0)) * shock**2
        variance = 1 - alpha - beta - leverage / 2 + (reaction + beta) * variance
    return 0.01 * (volatility * shocks).T, 0.01 * volatility.T


def bare_run(assets, models, baselines, task="returns", **tables):
    """A run with nothing stored but the given tables."""
    loss, incumbent = TASKS[task]
    split = {"start": "2020-01-01", "validation": "2021-01-01", "test": "2022-01-01", "end": "2022-12-30"}
    empty = ("prices", "trials", "curves", "validation", "validation_losses", "results", "predictions")
    defaults = {name: pd.DataFrame() for name in empty} | {
        "name": "synthetic",
        "horizon": 1,
        "objectives": [loss],
        "config": {"task": task, "risk": {"levels": LEVELS}},
        "info": {"state": "complete", "objective_signs": [1], "splits": dict.fromkeys(assets, split)},
        "trajectories": lambda asset: pd.DataFrame(),
    }
    labels = {model: model for model in [*models, *baselines]}
    return RunTables(
        task=task,
        loss=loss,
        incumbent=incumbent,
        baselines=list(baselines),
        models=labels,
        **defaults | tables,
    )


def run_of_losses(test, validation=None, baselines=("fhs",), tails=None, **tables):
    """A run from daily losses, given as {(asset, model): array}. Validation repeats them by default."""
    validation = test if validation is None else validation

    def long(losses):
        keys, sizes = np.array(list(losses), dtype=object), [len(own) for own in losses.values()]
        day = np.concatenate([np.arange(size) for size in sizes])
        columns = {"asset": keys[:, 0].repeat(sizes), "model": keys[:, 1].repeat(sizes), "seed": 0}
        dates = np.datetime64("2022-01-01") + day.astype("timedelta64[D]")
        return pd.DataFrame(columns | {"date": dates, "loss": np.concatenate(list(losses.values()))})

    def means(losses, column):
        rows = [{"asset": a, "model": m, column: own.mean()} for (a, m), own in losses.items()]
        return pd.DataFrame(rows).assign(state="complete", error=None, seed=0)

    scores = means(validation, "value")
    return bare_run(
        list(dict.fromkeys(asset for asset, _ in validation)),
        [model for model in dict.fromkeys(model for _, model in validation) if model not in baselines],
        baselines,
        validation=scores.assign(tail=[(tails or {}).get(model, 1.0) for model in scores["model"]]),
        validation_losses=long(validation),
        results=means(test, "loss"),
        predictions=long(test),
        **{"config": {"risk": {"levels": []}}} | tables,
    )


def _outcome(task, actual, volatility, error, rng, paths):
    """A forecast whose spread, or for the other tasks whose value, is `error` times the right one."""
    if task != "returns":
        return Outcome(np.abs(actual), volatility * error * np.exp(0.02 * rng.standard_normal(len(actual))))
    spread = volatility * error * np.exp(0.02 * rng.standard_normal(len(actual)))
    return Outcome(
        actual,
        1e-4 * rng.standard_normal(len(actual)),
        scale=0.01,
        draws=spread[:, None] * NORMAL_QUANTILES,
        stratified=True,
        trajectories=spread * rng.standard_normal((paths, len(actual))),
    )


def _study(key, loss, level, rng):
    """Eight trials, in which the learning rate matters and the units do not, and their curves."""
    trials, curves = [], []
    for trial in range(8):
        settings = {"lr": 10 ** rng.uniform(-4, -2), "units": int(rng.choice([16, 32]))}
        value = level * (1 + 0.05 * (np.log10(settings["lr"]) + 4) + 0.005 * rng.random())
        row = key | {"trial": trial, "state": "pruned" if trial == 5 else "complete", "value": value}
        row |= {loss: value, "ks": rng.uniform(0.05, 0.2), "best_epoch": 12, "wall_seconds": 3.0}
        if trial == 6:
            row |= {"state": "failed", "value": np.nan, "error": f"collapsed at epoch {rng.integers(9)}"}
        trials.append(row | {"settings": settings})
        curves += [
            key | {"stage": "search", "trial": trial, "epoch": e, "name": loss, "value": value * (1 + 0.4 / e)}
            for e in (4, 8, 12)
        ]
    best = min(row["value"] for row in trials if row["state"] == "complete")
    curves += [
        key | {"stage": "final", "trial": 0, "epoch": epoch, "name": f"loss_{part}", "value": at + 1 / epoch}
        for at, part in enumerate(["generator", "discriminator", "predictor"])
        for epoch in range(1, 13)
    ]
    return [row | dict.fromkeys(["winner", "pareto"], row["value"] == best) for row in trials], curves


def _long_paths(key, kind, values):
    path, step = np.indices(values.shape).reshape(2, -1)
    return pd.DataFrame(key | {"seed": 0, "kind": kind, "path": path, "step": step, "return": values.ravel()})


def synthetic_run(assets=("EUR", "JPY"), models=None, task="returns", days=600, paths=20, steps=500, seeds=2):
    """A whole run. `models` maps each searched model to how many times too wide its forecasts are."""
    rng = np.random.default_rng(0)
    loss, incumbent = TASKS[task]
    searched = {"gan": 1.0, "wide": 2.0} if models is None else models
    errors = searched | {incumbent: 1.0, "garch": 1.3}
    metrics = [name for name in metrics_for(task) if not name.startswith("aparch")]
    dates = pd.bdate_range("2020-01-01", periods=days, name="date")
    validation, test = slice(int(0.64 * days), int(0.8 * days)), slice(int(0.8 * days), days)
    returns, volatility = garch(rng, len(assets), days)
    free = garch(rng, 12, steps)[0]
    rows = {name: [] for name in ("trials", "curves", "validation", "results")}
    frames = {"validation_losses": [], "predictions": []}
    generated = {asset: [] for asset in assets}
    for asset, actual, truth in zip(assets, returns, volatility, strict=True):
        for model, error in errors.items():
            key = {"asset": asset, "model": model}
            outcome = _outcome(task, actual[validation], truth[validation], error, rng, 1)
            losses = daily_loss(loss, outcome)
            scores = score(outcome, ["tail"])[0]
            rows["validation"].append(key | {"state": "complete", "error": None, "value": losses.mean()} | scores)
            frames["validation_losses"].append(pd.DataFrame(key | {"date": dates[validation], "loss": losses}))
            if model in searched:
                trials, curves = _study(key, loss, losses.mean(), rng)
                rows["trials"] += trials
                rows["curves"] += curves
            for seed in range(seeds if model in searched else 1):
                outcome = _outcome(task, actual[test], truth[test], error, rng, paths)
                losses, (scores, reasons) = daily_loss(loss, outcome), score(outcome, metrics)
                row = key | {"seed": seed, "state": "complete", "error": None, "seconds": 2.0}
                row |= {"missing": "; ".join(reasons.values()), "loss": losses.mean()}
                rows["results"].append(row | scores | risk_scores(outcome, LEVELS))
                columns = {"date": dates[test], "actual": outcome.actual, "forecast": outcome.point}
                if task == "returns":
                    columns |= distribution_columns(outcome.draws, LEVELS) | {"pit": pit(outcome)}
                    if seed == 0:
                        generated[asset] += [
                            (key, "one-step", outcome.trajectories),
                            (key, "free", free * error),
                        ]
                frames["predictions"].append(pd.DataFrame(key | {"seed": seed, "loss": losses} | columns))
    cuts = {"start": 0, "validation": validation.start, "test": test.start, "end": -1}
    run = bare_run(
        assets,
        searched,
        [incumbent, "garch"],
        task,
        prices=pd.DataFrame(np.exp(returns.cumsum(axis=1)).T, dates, list(assets)),
        trajectories=lambda asset: pd.concat([pd.DataFrame(), *(_long_paths(*own) for own in generated[asset])]),
        **{name: pd.DataFrame(own) for name, own in rows.items()},
        **{name: pd.concat(own, ignore_index=True) for name, own in frames.items()},
    )
    run.info["splits"] = {asset: {part: dates[at].isoformat() for part, at in cuts.items()} for asset in assets}
    return run
