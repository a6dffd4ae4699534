"""Looking models up by task and name."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar

from ..errors import UserError, unknown
from .base import Model, Runtime, SharedFit

# Baselines come first, so that finding one does not import torch.
BUILT_IN_MODULES = {
    "returns": ("historical", "garch", "lstm", "fingan", "garch_fingan"),
    "levels": ("forecasting.level_baselines", "forecasting.arima", "forecasting.forecaster"),
    "volatility": ("forecasting.volatility_baselines", "forecasting.forecaster"),
}

ModelType = TypeVar("ModelType", bound=type[Model])


@dataclass(frozen=True)
class ModelSpec:
    """A name for a model class. `fixed` holds the settings that the name decides."""

    name: str
    cls: type[Model]
    fixed: dict[str, Any]

    def settings(self, values: dict[str, Any]) -> Any:
        return self.cls.Settings(**values, **self.fixed)

    def shared_fits(self, values: dict[str, Any]) -> dict[str, SharedFit]:
        return self.cls.shared_fits(self.settings(values))

    def build(self, values: dict[str, Any], runtime: Runtime) -> Model:
        return self.cls(self.settings(values), runtime)


_specs: dict[str, dict[str, ModelSpec]] = {}


def register_model(name: str, *, task: str = "returns", **fixed: Any) -> Callable[[ModelType], ModelType]:
    """A class decorator that makes a model available to configs under `name`."""

    def register(cls: ModelType) -> ModelType:
        if task not in BUILT_IN_MODULES:
            raise unknown("task", task, BUILT_IN_MODULES)
        if not _is_built_in(cls) and (taken := models_for(task).get(name)) and _is_built_in(taken.cls):
            raise UserError(f"The model name '{name}' is built in. Give your model another name.")
        _specs.setdefault(task, {})[name] = ModelSpec(name, cls, fixed)
        return cls

    return register


def _is_built_in(cls: type) -> bool:
    return cls.__module__.startswith(f"{__package__}.")


def models_for(task: str) -> dict[str, ModelSpec]:
    for module in BUILT_IN_MODULES[task]:
        import_module(f".{module}", __package__)
    return _specs[task]


def find_model(task: str, name: str) -> ModelSpec:
    for module in BUILT_IN_MODULES[task]:
        import_module(f".{module}", __package__)
        if name in _specs[task]:
            return _specs[task][name]
    raise unknown(f"{task} model", name, _specs[task])
