"""Training a run's winners again on all rows, with no search."""

import pandas as pd

from ..data.loading import Dataset
from ..data.outliers import find_suspects
from ..data.splits import Split
from ..errors import RunIncomplete, UserError, listing
from ..printing import print_notes
from ..progress import Progress
from .campaign import Orders
from .config_file import Changes
from .experiment import Experiment
from .folder import RunFolder
from .newer_prices import LONG_WEEKEND, PriceSource
from .pipeline import execute, working, writing_to
from .resolution import resolve
from .resume import begin, check_is_free
from .trained import TrainedModels


def refit(
    source: RunFolder,
    out: RunFolder,
    newer: PriceSource | None,
    changes: Changes,
    address: str | None,
    progress: Progress,
) -> None:
    if out.path == source.path:
        raise UserError("A refit goes in a new folder, so that the run's test results stay. Choose another --out.")
    check_is_free(out)
    models = TrainedModels(source)
    winners = [record for record in source.journal.of_kind("final") if record["state"] == "complete"]
    for record in winners:
        record["settings"] = models.spec(record).cls.when_absent | record["settings"]
    experiment = _experiment(models, models.prices(list(models.finals), newer, changes))
    print_notes(progress.console, experiment.dataset, {})
    with writing_to(out, address, progress):
        begin(out, experiment, refit_of=[models.info["id"], len(source.journal.records)], budgets={})
        with working(out, experiment, progress) as schedule:
            orders = Orders(experiment)
            for record in winners:
                asset, label, repeat = record["asset"], record["model"], record["repeat"]
                if not out.journal.find("final", asset, label, repeat):
                    winner = None if record["trial"] is None else record | {"best_epoch": record["epochs"]}
                    schedule.submit(orders.retrain(asset, label, winner, "refit", repeat))
            with progress.counting(out.journal.records.values(), 0, len(winners)):
                execute(schedule, experiment.config, address, progress)
            trained = {
                (record["asset"], record["model"]) for record in out.journal.of_kind("final") if not record["error"]
            }
            recommended = dict(pair for pair in models.info["recommended"].items() if pair in trained)
            failed = [asset for asset in experiment.assets if asset not in recommended]
            out.update_info(state="incomplete" if failed else "complete", recommended=recommended)
    if failed:
        raise RunIncomplete(
            f"The recommended model of {listing(failed)} could not be refitted. Choose one with --model."
        )


def _experiment(models: TrainedModels, prices: pd.DataFrame) -> Experiment:
    info = models.info
    assets = list(info["splits"])
    for name, stored in models.prices(assets, None).items():
        before, now = stored.dropna().index, prices[name].dropna().index
        if now[0] > before[0] + LONG_WEEKEND or now[-1] < before[-1]:
            raise UserError(
                f"With these prices '{name}' would run from {now[0]:%F} to {now[-1]:%F}, and lose stored rows from "
                f"{before[0]:%F} to {before[-1]:%F}. Give prices that join the stored ones, and end no earlier."
            )
    summary = f"Refitting on {len(prices):,} rows, {prices.index[0]:%F} to {prices.index[-1]:%F}."
    dataset = Dataset(prices, assets, info["inputs"], summary, {}, find_suspects(prices))
    splits = {asset: Split.from_text(split) for asset, split in info["splits"].items()}
    # Nothing is scored, so a plug-in's objective is not needed.
    config = models.config.model_copy(deep=True)
    config.search.objective = []
    return Experiment(*resolve(config), dataset, splits, {}, info["donors"])
