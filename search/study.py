"""The search of one asset and one model: which trial comes next, which to prune, and which won."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.study import StudyDirection
from optuna.trial import TrialState

from .config import SearchSettings
from .journal import Record
from .schedule import Bar
from .seeds import derive_seed
from .space import Space
from .winners import choose_winner, condense

STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
TRIES_FOR_A_NEW_POINT = 20
# Optuna's sampler and pruner read every trial that it holds, each time, so a long history is thinned this often.
TRIALS_BETWEEN_THINNINGS = 250

optuna.logging.set_verbosity(optuna.logging.ERROR)


def distribution(axis: Any) -> BaseDistribution:
    if isinstance(axis, list):
        return CategoricalDistribution(axis)
    if isinstance(axis["low"], int):
        return IntDistribution(axis["low"], axis["high"], axis["log"], axis.get("step", 1))
    return FloatDistribution(axis["low"], axis["high"], axis["log"], axis.get("step"))


class Study:
    """An in-memory Optuna study, rebuilt from the journal's records, so that a resumed search goes on the same."""

    def __init__(
        self,
        asset: str,
        label: str,
        space: Space,
        search: SearchSettings,
        signs: Sequence[int],
        budget: int,
        finished: Sequence[Record] = (),
    ) -> None:
        self.asset, self.label, self.space, self.search = asset, label, space, search
        self.signs, self.budget = signs, budget
        self.distributions = {name: distribution(axis) for name, axis in space.searched.items()}
        # Optuna's own defaults would spend most of a small budget at random, and unpruned.
        self.random_trials = int(np.clip(budget // 3, 2, 10))
        self.warm_up = search.epochs // 3
        self.pruner = optuna.pruners.MedianPruner(
            n_startup_trials=int(np.clip(budget // 4, 1, 5)), n_warmup_steps=self.warm_up
        )
        self.finished = sorted(finished, key=lambda record: record["trial"])
        self.running: dict[int, optuna.Trial] = {}
        self.seen = {self._identity(record["settings"]) for record in finished}
        self.optuna = self._rebuilt()
        taken = {record["trial"] for record in finished}
        self.numbers = (number for number in count() if number not in taken)

    @property
    def unasked(self) -> int:
        return max(0, self.budget - len(self.finished) - len(self.running))

    def ask(self) -> tuple[int, dict[str, Any]]:
        """The next trial's number, and the settings that the space names."""
        number = next(self.numbers)
        if self.search.method == "grid":
            self.optuna.enqueue_trial(self.space.grid_point(number))
        elif number == 0:
            self.optuna.enqueue_trial(self.space.first_point())
        for attempt in range(TRIES_FOR_A_NEW_POINT):
            self.optuna.sampler = self._sampler(number, attempt)
            trial = self.optuna.ask(self.distributions)
            if self._identity(trial.params) not in self.seen or attempt == TRIES_FOR_A_NEW_POINT - 1:
                break
            if len(self.seen) >= self.space.size:
                break
            self.optuna.tell(trial, state=TrialState.FAIL)
        self.seen.add(self._identity(trial.params))
        self.running[number] = trial
        return number, dict(sorted((self.space.fixed | trial.params).items()))

    def should_prune(self, number: int, progress: Sequence[tuple[int, float]]) -> bool:
        if not self.search.prune:
            return False
        self._report(self.running[number], progress)
        return self.running[number].should_prune()

    def bar(self) -> Bar:
        """The medians that the pruner compares with. They move only when another trial of this study ends."""
        scores = defaultdict(list)
        for trial in self.optuna.get_trials(deepcopy=False, states=(TrialState.COMPLETE,)):
            for epoch, score in trial.intermediate_values.items():
                scores[epoch].append(score)
        medians = {epoch: float(np.percentile(each, 50)) for epoch, each in scores.items() if epoch >= self.warm_up}
        return Bar(medians, self.signs[0])

    def tell(self, record: Record) -> None:
        trial = self.running.pop(record["trial"])
        if self.search.prune:
            self._report(trial, record.get("progress", []))
        complete = record["state"] == "complete"
        trial.study.tell(trial, self._values(record) if complete else None, STATES[record["state"]])
        self.finished.append(record)
        if len(self.finished) % TRIALS_BETWEEN_THINNINGS == 0:
            self.optuna = self._rebuilt()
        elif trial.study is not self.optuna:
            self.optuna.add_trial(self._frozen(record))

    def winner(self) -> Record | None:
        return choose_winner(self.finished, self.search.objective, self.signs)

    def _rebuilt(self) -> optuna.Study:
        directions = [StudyDirection.MINIMIZE if sign > 0 else StudyDirection.MAXIMIZE for sign in self.signs]
        study = optuna.create_study(directions=directions, pruner=self.pruner, sampler=optuna.samplers.RandomSampler(0))
        cut = len(self.finished) - len(self.finished) % TRIALS_BETWEEN_THINNINGS
        older = condense(self.finished[:cut], self.search.objective, self.signs, TRIALS_BETWEEN_THINNINGS)
        study.add_trials(map(self._frozen, older + self.finished[cut:]))
        return study

    def _report(self, trial: optuna.Trial, progress: Sequence[tuple[int, float]]) -> None:
        reported = trial.user_attrs.get("reported", 0)
        for epoch, value in progress[reported:]:
            trial.report(value, epoch)
        trial.set_user_attr("reported", max(reported, len(progress)))

    def _sampler(self, number: int, attempt: int) -> optuna.samplers.BaseSampler:
        seed = derive_seed(self.search.seed, self.asset, self.label, "sampler", number, attempt)
        if self.search.method != "optuna" or attempt:
            return optuna.samplers.RandomSampler(seed)
        return optuna.samplers.TPESampler(seed=seed, n_startup_trials=self.random_trials)

    def _identity(self, settings: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(settings[name] for name in self.distributions)

    def _values(self, record: Record) -> list[float]:
        return [record["scores"][name] for name in self.search.objective]

    def _frozen(self, record: Record) -> optuna.trial.FrozenTrial:
        return optuna.trial.create_trial(
            state=STATES[record["state"]],
            values=None if record["state"] == "failed" else self._values(record),
            params={name: record["settings"][name] for name in self.distributions},
            distributions=self.distributions,
            intermediate_values=dict(record.get("progress", [])) if self.search.prune else {},
        )
