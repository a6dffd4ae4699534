"""Each model's long free-running paths, against the history that it was fitted to."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ..stability import Stability
from ..verdicts import in_words
from .blocks import Block, Cell, Column, Section, Table, decimals, text_column
from .charts import Axis, Chart, Layer
from .fact_views import clustering_chart, compare_facts, facts_table, tail_chart
from .views import AssetView, RunView

POINTS_A_PATH = 64
FEWEST_DAYS = 30
LARGEST_LOG_GROWTH = 40
FAULTS: dict[str, Callable[[Stability], bool]] = {
    "explodes": lambda state: bool(state.exploded.any()),
    "drifts unlike the history": lambda state: state.drifts and not state.drifts_as_history_did,
    "has the wrong volatility": lambda state: state.wrong_volatility,
}
# For each fact: what to say when the real value lies above the model's band, and when below.
MISSES = {
    "kurtosis": ("Its tails are thinner than the real ones.", "Its tails are heavier than the real ones."),
    "clustering": ("Its volatility clusters too little.", "Its volatility clusters too much."),
}


def long_runs(run: RunView) -> Section:
    states = {name: digest.stability for name, digest in run.digests.items()}
    rows = []
    for model in run.models:
        own = {name: by_model[model] for name, by_model in states.items() if model in by_model}
        if own:
            faults = ([name for name, state in own.items() if fault(state)] for fault in FAULTS.values())
            cells = [Cell(in_words(names), tone="bad") if names else Cell("none", tone="muted") for names in faults]
            rows.append([model, pd.Series([state.volatility for state in own.values()]).dropna().median(), *cells])
    columns = [
        text_column("model"),
        Column("volatility", _ratio, hint="Against the real one. The median over assets."),
        *(text_column(title, group="assets on which it") for title in FAULTS),
    ]
    return Section(
        "Long run",
        "A model that forecasts one day well can still go wrong when it runs on its own output for years. "
        "Check here before simulating long paths.",
        [Table("", columns, rows, "Its volatility is wrong if it is more than a quarter off the real one.")],
    )


def _ratio(ratio: float) -> str:
    return f"×{ratio:.2f}"


def long_run(asset: AssetView) -> Section:
    free, real = asset.generated("free"), asset.fitted_changes
    if not free or len(real) < FEWEST_DAYS:
        return Section("Long run", "", [])
    count, steps = next(iter(free.values())).shape
    states = asset.stability
    # Statistics depend on a sample's length, so paths and history are cut to the same one.
    length = min(steps, len(real))
    recent = real[-length:]
    pieces = {
        model: paths[~states[model].exploded, : steps // length * length].reshape(-1, length)
        for model, paths in free.items()
        if not states[model].exploded.all()
    }
    facts = compare_facts(recent, pieces, asset.scaler)
    rows = [_row(model, state, facts.get(model, [])) for model, state in states.items()]
    columns = [
        text_column("model"),
        Column("volatility", _ratio, hint="The median path's, against the real one."),
        Column("final price", _multiple, hint="The median path's, against its start."),
        Column("kurtosis", decimals(1), hint="The median path's excess kurtosis."),
        Column("clustering", decimals(3), hint="The autocorrelation of absolute returns at lags 1 to 10."),
        text_column("in words"),
    ]
    if facts:
        real_facts = {fact["statistic"]: fact["real"] for fact in next(iter(facts.values()))}
        growth = next(iter(states.values())).real_growth
        history = ["real history", 1, growth, real_facts["kurtosis"], real_facts.get("clustering")]
        rows.insert(0, [*(Cell(value, tone="best") for value in history), ""])
    blocks: list[Block] = [
        Table("", columns, rows, "The real history's final price is where its mean return would lead."),
        _price_chart(free),
        clustering_chart(recent, pieces, asset.scaler),
        tail_chart(recent, pieces, asset.scaler, -1),
        *(
            facts_table(model, own, f"The fitted history against the long paths of {model}", folded=True)
            for model, own in facts.items()
        ),
    ]
    return Section(
        "Long run",
        f"Each model runs on its own output for {steps:,} steps, {count} times, and is compared with the "
        "history before the test period. This is where a generator that drifts or explodes shows itself. "
        "The fitted drift is left in here; gantune simulate removes it unless asked.",
        blocks,
    )


def _multiple(log_growth: float) -> str:
    factor = np.exp(np.clip(log_growth, -700, 700))
    return f"×{factor:,.2f}" if 0.01 <= factor < 1e4 else f"×{factor:.0e}"


def _row(model: str, state: Stability, comparison: list[dict]) -> list:
    facts = {fact["statistic"]: fact for fact in comparison}
    serious, mild = [], []
    if state.exploded.any():
        serious.append(f"It explodes on {state.exploded.sum()} of {len(state.exploded)} paths.")
    if state.drifts:
        direction = "up" if state.growth > 0 else "down"
        if state.drifts_as_history_did:
            mild.append(f"It drifts {direction}, as the history did.")
        else:
            serious.append(f"It drifts {direction}, unlike the history.")
    if state.wrong_volatility:
        serious.append("It is too volatile." if state.volatility > 1 else "It is too calm.")
    for name, (too_little, too_much) in MISSES.items():
        if name in facts and facts[name]["within"] is False:
            mild.append(too_little if facts[name]["real"] > facts[name]["high"] else too_much)
    words = Cell(" ".join(serious + mild) or "It stays realistic.", tone="bad" if serious else "")
    medians = [facts[name]["median"] if name in facts else None for name in MISSES]
    return [model, state.volatility, state.growth, *medians, words]


def _price_chart(free: dict[str, np.ndarray]) -> Chart:
    by_model = {}
    for model, paths in free.items():
        steps = np.unique(np.linspace(0, paths.shape[1], POINTS_A_PATH).astype(int))
        with np.errstate(over="ignore", invalid="ignore"):
            growth = np.pad(paths, ((0, 0), (1, 0))).cumsum(axis=1)[:, steps]
        prices = np.exp(np.where(np.abs(growth) < LARGEST_LOG_GROWTH, growth, np.nan))
        by_model[model] = [Layer("threads", steps, prices, model)]
    return Chart(
        "Free-running prices",
        "Sound paths fan out evenly around the start. A line that stops short has exploded.",
        Axis("steps ahead", "count"),
        Axis("price ÷ starting price", "log"),
        [Layer("level", y=[1], label="start", colour="real")],
        by_model,
        absent="has no paths",
    )
