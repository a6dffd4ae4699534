"""The contract between a model and the pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, SupportsFloat

import numpy as np

from ..data.problem import Problem

Arrays = dict[str, np.ndarray]
Losses = Mapping[str, SupportsFloat]
Curves = list[tuple[int, str, float]]  # epoch, name, value


class FitFailed(Exception):
    """A fit cannot be used. The message is recorded as the reason."""


def setting(default: Any, description: str, **bounds: float) -> Any:
    """A field of a settings dataclass. Configs are checked against `bounds`: `gt`, `ge`, `lt` and `le`."""
    return field(default=default, metadata={"description": description, **bounds})


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class Runtime:
    """Where a model runs. `precision` is that of the recurrent layers in training; the rest is float32."""

    device: str = "cpu"
    precision: str = "float32"
    seed: int = 0


@dataclass(frozen=True)
class Prediction:
    """Forecasts in the data's own units. `evaluation.outcome.Outcome` gives the shapes."""

    point: np.ndarray
    draws: np.ndarray | None = None
    stratified: bool = False
    trajectories: np.ndarray | None = None
    real_windows: np.ndarray | None = None
    generated_windows: np.ndarray | None = None


@dataclass(frozen=True)
class SharedFit(ABC):
    """Work that several trials need, done once. A subclass's fields are its settings, and part of its key."""

    # A pooled fit gets many assets' rows from before the asking asset's cut date. Others get that asset's own.
    pooled: ClassVar[bool] = False

    @abstractmethod
    def run(self, problems: Sequence[Problem], runtime: Runtime) -> tuple[Arrays, Curves]: ...

    def shortened(self) -> tuple["SharedFit", float]:
        """A quick stand-in for estimating the time, and how many times longer the real fit takes."""
        return self, 1.0


class Model(ABC):
    """Fitted on one problem's origins, then asked about later rows.

    Training draws from torch's global generator, which the pipeline seeds. Predicting must not, so that
    validating between epochs leaves the training as it would have been.
    """

    Settings: ClassVar[type] = NoSettings
    # The default search space, written as in a config, and its form for a grid search.
    space: ClassVar[dict[str, Any]] = {}
    grid: ClassVar[dict[str, Any]] = {}
    # For a setting that older run folders lack, the value that their models behaved by.
    when_absent: ClassVar[dict[str, Any]] = {}

    def __init__(self, settings: Any, runtime: Runtime) -> None:
        self.settings = settings
        self.runtime = runtime

    @classmethod
    def shared_fits(cls, settings: Any) -> dict[str, SharedFit]:
        """The fits whose results `start` gets, under the same names."""
        return {}

    @abstractmethod
    def start(self, problem: Problem, shared: Mapping[str, Arrays]) -> None:
        """Fit the scalers and build the networks. A model without epochs does its whole fit here."""

    def epochs(self) -> Iterator[Losses]:
        """Train, yielding the mean losses after each epoch, for as long as the caller asks."""
        return iter(())

    def settle(self) -> None:  # noqa: B027
        """Make the training so far ready for `predict` and `state`."""

    @property
    def steps_per_epoch(self) -> int:
        return 0

    @property
    def useful_untrained(self) -> bool:
        """Whether stopping before the first epoch is a candidate too."""
        return False

    @abstractmethod
    def predict(self, problem: Problem, origins: np.ndarray, seed: int, precise: bool) -> Prediction:
        """Forecast each origin's target from the rows up to it. Trials ask for a quick answer."""

    @abstractmethod
    def state(self) -> Arrays:
        """All that `restore` needs: weights and scalers."""

    @abstractmethod
    def restore(self, state: Arrays) -> None: ...


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Arrays) -> Arrays:
    """Undo `prefixed`."""
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}
