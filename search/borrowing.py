"""Trying, on one asset, the settings that won the first trials on others."""

from collections.abc import Mapping
from functools import cache
from statistics import median

import numpy as np

from .experiment import Experiment
from .journal import Record
from .study import Study
from .winners import choose_winner


class Borrowing:
    """What is borrowed depends on trial numbers alone, and never on timing, so the search still repeats exactly."""

    def __init__(self, experiment: Experiment, studies: Mapping[tuple[str, str], Study]) -> None:
        self.experiment, self.studies = experiment, studies
        search = experiment.config.search
        self.scouts = int(np.clip(search.trials // 6, 2, 5))
        # One trial lies between, so that a study seldom has to wait for the scouts of a slower one.
        count = int(np.clip(search.trials // 4, 1, 8)) if search.borrow and search.method == "optuna" else 0
        self.turns = range(self.scouts + 1, self.scouts + 1 + count)
        self.offer = cache(self._offer)

    def lenders(self, study: Study) -> list[Study]:
        """If it is this study's turn to borrow, those whose validation ends before its own test period starts."""
        if study.next_number not in self.turns:
            return []
        splits = self.experiment.splits
        donors = [asset for asset in self.experiment.donors if splits[asset].test <= splits[study.asset].test]
        return [self.studies[asset, study.label] for asset in donors if asset != study.asset]

    def must_wait(self, study: Study) -> bool:
        return not all(map(self._has_scouted, self.lenders(study)))

    def leads(self, study: Study) -> list[Record]:
        """The lenders' winners, the clearest first."""
        offers = [self.offer(lender) for lender in self.lenders(study) if self._has_scouted(lender)]
        return [winner for _, winner in sorted(filter(None, offers), key=lambda offer: -offer[0])]

    def _has_scouted(self, study: Study) -> bool:
        # A lowered budget can leave a study with fewer scouts for good.
        asked = study.next_number >= self.scouts or not study.unasked
        return asked and all(number >= self.scouts for number in study.running)

    def _offer(self, study: Study) -> tuple[float, Record] | None:
        """The best scout, and the share by which it beat the median one."""
        scouts = [each for each in study.finished if each["trial"] < self.scouts and each["state"] != "failed"]
        if not (winner := choose_winner(scouts, study.search.objective, study.signs)):
            return None
        usual = median(each["value"] for each in scouts)
        return study.signs[0] * (usual - winner["value"]) / (abs(usual) or 1), winner
