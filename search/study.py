"""The search of one asset and one model: which trial comes next, which to prune, and which won."""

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
from .pruning import Bar, Standings
from .seeds import derive_seed
from .space import Space
from .winners import choose_winner, condense

STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
TRIES_FOR_A_NEW_POINT, GUIDED_TRIES = 30, 8
# Optuna's sampler reads every trial that it holds, each time, so a long history is thinned this often.
TRIALS_BETWEEN_THINNINGS = 250

optuna.logging.set_verbosity(optuna.logging.ERROR)


def distribution(axis: Any) -> BaseDistribution:
    if isinstance(axis, list):
        return CategoricalDistribution(axis)
    if isinstance(axis["low"], int):
        return IntDistribution(axis["low"], axis["high"], axis["log"], axis.get("step", 1))
    return FloatDistribution(axis["low"], axis["high"], axis["log"], axis.get("step"))


def _last_score(record: Record) -> dict[int, float]:
    """TPE ranks pruned trials by how far they got, and then by this score."""
    return dict(record["progress"][-1:]) if record["state"] == "pruned" else {}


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
        # Optuna's own default would spend most of a small budget at random.
        self.random_trials = int(np.clip(budget // 3, 2, 10))
        self.standings = Standings(search.epochs, signs[0])
        for record in finished:
            self.standings.add(record)
        self.finished = sorted(finished, key=lambda record: record["trial"])
        self.running: dict[int, optuna.Trial] = {}
        self.seen = {self._identity(record["settings"]) for record in finished}
        self.optuna = self._rebuilt()
        taken = {record["trial"] for record in finished}
        self.numbers = (number for number in count() if number not in taken)
        self.next_number = next(self.numbers)

    @property
    def unasked(self) -> int:
        return max(0, self.budget - len(self.finished) - len(self.running))

    def ask(self, leads: Sequence[Record] = ()) -> tuple[int, dict[str, Any]]:
        """The next trial's number, and the settings that the space names. They are the first new lead's, if any."""
        number, self.next_number = self.next_number, next(self.numbers)
        if self.search.method == "grid":
            self.optuna.enqueue_trial(self.space.grid_point(number))
        elif number == 0:
            self.optuna.enqueue_trial(self.space.first_point())
        elif new := [lead["settings"] for lead in leads if self._identity(lead["settings"]) not in self.seen]:
            self.optuna.enqueue_trial({name: new[0][name] for name in self.distributions})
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

    def bar(self) -> Bar:
        """It moves only when another trial of this study ends."""
        return self.standings.bar() if self.search.prune else Bar()

    def tell(self, record: Record) -> None:
        trial = self.running.pop(record["trial"])
        self.standings.add(record)
        for epoch, value in _last_score(record).items():
            trial.report(value, epoch)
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
        study = optuna.create_study(directions=directions, sampler=optuna.samplers.RandomSampler(0))
        cut = len(self.finished) - len(self.finished) % TRIALS_BETWEEN_THINNINGS
        older = condense(self.finished[:cut], self.search.objective, self.signs, TRIALS_BETWEEN_THINNINGS)
        study.add_trials(map(self._frozen, older + self.finished[cut:]))
        return study

    def _sampler(self, number: int, attempt: int) -> optuna.samplers.BaseSampler:
        seed = derive_seed(self.search.seed, self.asset, self.label, "sampler", number, attempt)
        if self.search.method != "optuna" or attempt >= GUIDED_TRIES:
            return optuna.samplers.RandomSampler(seed)
        # The best of many candidates would be the repeated point again. A single one is only near the good trials.
        candidates: dict[str, Any] = {"n_ei_candidates": 1} if attempt else {}
        return optuna.samplers.TPESampler(seed=seed, n_startup_trials=self.random_trials, **candidates)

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
            intermediate_values=_last_score(record),
        )
