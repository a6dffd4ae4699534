"""The shared fit behind a `garch-` model's extra input."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...data.problem import Problem
from ..base import Arrays, Curves, FitFailed, Runtime, SharedFit
from ..volatility_process import VolatilityProcess, fit_process
from .encoders import ENCODERS


@dataclass(frozen=True)
class GarchInput(SharedFit):
    """GARCH(1,1) of the asset's moves. Where they defeat the fit, typical parameters stand in: it is only an input."""

    task: str

    def run(self, problems: Sequence[Problem], runtime: Runtime) -> tuple[Arrays, Curves]:
        moves = ENCODERS[self.task].fit(problems[0], window=1).moves(problems[0])[:, 0]
        scale = float(moves.std()) or 1.0
        process = VolatilityProcess(0.0, scale, 0.02, 0.08, 0.08, 0.9, delta=2.0, nu=8.0, first_power=1.0)
        if np.ptp(moves):
            with suppress(FitFailed):
                process = fit_process(moves)
        return process.as_arrays(), []
