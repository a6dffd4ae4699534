"""A config checked against the models, the metrics and the data: everything a run needs before Ray starts."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from ..data.loading import Dataset
from ..data.problem import Problem
from ..data.splits import FEWEST_TRAINING_ROWS, Split, Unusable, check_varies, cut_dates, split_at
from ..errors import UserError
from ..evaluation.registry import Metric
from ..models.registry import find_model
from .config import Config
from .plugins import metrics_with
from .space import Space
from .tasks import task_of

MOST_DONORS = 32
MOST_DEFAULT_INPUTS = 16
MOST_TRIALS = 5_000_000

Stage = Literal["search", "final", "refit"]


def _with_few_inputs(dataset: Dataset, validation: pd.Timestamp) -> Dataset:
    """If every asset read every other, memory would grow with the square of their number."""
    if len(dataset.inputs) <= MOST_DEFAULT_INPUTS:
        return dataset
    training = dataset.prices.loc[dataset.prices.index < validation, dataset.inputs]
    inputs = list(training.count().nlargest(MOST_DEFAULT_INPUTS).index)
    note = f"Each asset reads itself and the {len(inputs)} series with most training rows; `data.inputs` names others."
    return replace(dataset, inputs=inputs, summary=f"{dataset.summary} {note}")


@dataclass(eq=False)
class Experiment:
    config: Config
    spaces: dict[str, Space]
    dataset: Dataset
    splits: dict[str, Split]
    skipped: dict[str, str]
    # They lend early rows to pooled fits, and settings to other studies. A resumed run keeps its first ones.
    donors: list[str]

    def __post_init__(self) -> None:
        self.task = task_of(self.config, self.dataset.inputs)
        self.problems = lru_cache(maxsize=None)(self._problems)
        self._pools: dict[pd.Timestamp | None, list[Problem]] = {}

    @classmethod
    def on(cls, config: Config, spaces: dict[str, Space], dataset: Dataset) -> "Experiment":
        """Split each asset. One that is unusable is refused if the config names it, and skipped if not."""
        task = task_of(config, dataset.inputs)
        prices, shares = dataset.prices, (config.split.validation, config.split.test)
        longest_window = max((space.largest("window") for space in spaces.values()), default=0)
        splits, skipped = {}, dict(dataset.skipped)
        for asset in dataset.assets:
            series = prices[asset].dropna()
            try:
                cuts = cut_dates(prices.index if task.reads_other_series else series.index, *shares)
                split = split_at(series.index, *cuts, task.reach, longest_window)
                check_varies(series, split)
                splits[asset] = split
            except Unusable as reason:
                if config.data.assets or len(dataset.assets) == 1:
                    raise UserError(f"'{asset}' is {reason}. Change the dates or `split`, or leave it out.") from None
                skipped[asset] = str(reason)
        if not splits:
            raise UserError(f"No series can be used. '{asset}' is {skipped[asset]}. Check `split` and the dates.")
        if task.reads_other_series and not config.data.inputs:
            dataset = _with_few_inputs(dataset, min(split.validation for split in splits.values()))
        donors = list(prices[list(splits)].count().nlargest(MOST_DONORS).index)
        experiment = cls(config, spaces, dataset, splits, skipped, donors)
        if experiment.trial_count > MOST_TRIALS:
            raise UserError(f"This run has {experiment.trial_count:,} trials, over the limit of {MOST_TRIALS:,}.")
        return experiment

    @property
    def assets(self) -> list[str]:
        return list(self.splits)

    @cached_property
    def baselines(self) -> dict[str, Space]:
        return {name: Space(find_model(self.task.name, name), {}) for name in self.task.baselines}

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return metrics_with(self.task.name, self.config.plugins)

    @property
    def trial_metrics(self) -> list[str]:
        reported = [name for name, metric in self.metrics.items() if metric.every_trial]
        return list(dict.fromkeys(reported + self.config.search.objective))

    @property
    def trial_settings(self) -> list[str]:
        return sorted({name for space in self.spaces.values() for name in space.axes})

    @property
    def signs(self) -> list[int]:
        """For each objective, 1 if lower is better and -1 if higher is."""
        return [-1 if self.metrics[name].higher_is_better else 1 for name in self.config.search.objective]

    def budget(self, label: str) -> int:
        return int(self.spaces[label].size) if self.config.search.method == "grid" else self.config.search.trials

    @property
    def trial_count(self) -> int:
        return len(self.splits) * sum(map(self.budget, self.spaces))

    def cut(self, asset: str, stage: Stage) -> pd.Timestamp | None:
        """The date that a stage's fitted rows end before."""
        return None if stage == "refit" else getattr(self.splits[asset], "test" if stage == "final" else "validation")

    def _problems(self, asset: str, stage: Stage) -> tuple[Problem, Problem | None]:
        """What a stage fits on and what it scores. The search's problems hold no test row."""
        prices, cut = self.dataset.prices, self.cut(asset, stage)
        fitting = self.task.fitting(prices, asset, cut)
        if cut is None:
            return fitting, None
        return fitting, self.task.scoring(prices, asset, cut, self.splits[asset].test if stage == "search" else None)

    @cached_property
    def _donor_prices(self) -> pd.DataFrame:
        return self.dataset.prices.dropna(subset=self.donors, how="all")

    def pool(self, asset: str, stage: Stage) -> list[Problem]:
        """The donors' rows from before this asset's cut date."""
        prices, cut = self._donor_prices, self.cut(asset, stage)
        if cut is not None:
            # Rounding down by up to 6% lets assets with nearly the same cut date share one fit.
            rows = min(int(prices.index.searchsorted(cut)), len(prices) - 1)
            dropped_bits = max(0, rows.bit_length() - 5)
            cut = min(cut, prices.index[rows >> dropped_bits << dropped_bits])
        if cut not in self._pools:
            earlier = prices if cut is None else prices[prices.index < cut]
            ready = [donor for donor in self.donors if earlier[donor].count() >= FEWEST_TRAINING_ROWS]
            self._pools[cut] = [self.task.fitting(prices, donor, cut) for donor in ready]
        return self._pools[cut]

    def data_hashes(self) -> dict[str, str]:
        hashes = {}
        for name in dict.fromkeys(column for asset in self.assets for column in self.task.columns(asset)):
            series = self.dataset.prices[name].dropna()
            content = np.concatenate([series.index.asi8, series.to_numpy().view(np.int64)])
            hashes[name] = hashlib.sha256(content.tobytes()).hexdigest()[:16]
        return hashes
