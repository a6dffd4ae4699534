"""A model's search space: for each setting, a fixed value, a list of choices, or a range."""

import dataclasses
import math
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError

from ..errors import UserError, unknown
from ..models.registry import ModelSpec
from .config import Section, explain

LARGEST_GRID = 100_000


class RangeSettings(Section):
    low: float
    high: float
    log: bool = False
    step: float | None = Field(None, gt=0)


@dataclass(frozen=True)
class Space:
    """`axes` is written as in a config, with every value checked and converted."""

    spec: ModelSpec
    axes: dict[str, Any]

    @property
    def defaults(self) -> dict[str, Any]:
        return default_settings(self.spec)

    @property
    def fixed(self) -> dict[str, Any]:
        return {name: axis for name, axis in self.axes.items() if not isinstance(axis, list | dict)}

    @property
    def searched(self) -> dict[str, Any]:
        return {name: axis for name, axis in self.axes.items() if isinstance(axis, list | dict)}

    def as_config(self) -> dict[str, Any]:
        """Every setting, so that a stored config keeps its meaning if a default changes."""
        return {"model": self.spec.name} | self.defaults | self.axes

    def first_point(self) -> dict[str, Any]:
        """The model's defaults, or the nearest that the space allows."""
        point = {}
        for name, axis in self.searched.items():
            default = self.defaults[name]
            if isinstance(axis, list):
                point[name] = min(axis, key=lambda choice: _distance(choice, default))
            else:
                point[name] = axis["low"] if default is None else min(max(default, axis["low"]), axis["high"])
                if "step" in axis:
                    point[name] = _step(axis, round((point[name] - axis["low"]) / axis["step"]))
        return point

    def largest(self, name: str) -> Any:
        axis = (self.defaults | self.axes).get(name, 0)
        return max(axis) if isinstance(axis, list) else axis["high"] if isinstance(axis, dict) else axis

    @property
    def size(self) -> float:
        """How many points there are: infinitely many if a range is continuous."""
        return math.prod(map(_count, self.searched.values()))

    def grid_point(self, number: int) -> dict[str, Any]:
        point = {}
        for name, axis in reversed(self.searched.items()):
            number, index = divmod(number, int(_count(axis)))
            point[name] = axis[index] if isinstance(axis, list) else _step(axis, index)
        return point


def default_settings(spec: ModelSpec) -> dict[str, Any]:
    fields = dataclasses.fields(spec.cls.Settings)
    return {field.name: field.default for field in fields if field.name not in spec.fixed}


def build_space(spec: ModelSpec, given: dict[str, Any], grid: bool, label: str) -> Space:
    """The model's default space, overridden by the keys that the config gives."""
    known = default_settings(spec)
    default_space = {name: axis for name, axis in (spec.cls.grid if grid else spec.cls.space).items() if name in known}
    axes = {}
    for name, axis in (default_space | given).items():
        if name not in known:
            raise unknown(f"setting of `{label}`:", name, known)
        path = f"models.{label}.{name}"
        try:
            axes[name] = _checked_axis(axis, _adapter(spec.cls.Settings, name), path, grid)
        except ValidationError as error:
            raise explain(error, RangeSettings, path) from None
    space = Space(spec, dict(sorted(axes.items())))
    if grid and space.size > LARGEST_GRID:
        raise UserError(
            f"The grid of `{label}` has {space.size:,} points, over the limit of {LARGEST_GRID:,}. "
            "Fix some settings, or use search.method: optuna."
        )
    return space


@cache
def _adapter(settings: type, name: str) -> TypeAdapter[Any]:
    field = next(field for field in dataclasses.fields(settings) if field.name == name)
    annotation = get_type_hints(settings)[name]
    finite: dict[str, Any] = {"allow_inf_nan": False} if annotation is float else {}
    bounded: Any = Annotated[annotation, Field(**field.metadata, **finite)]
    return TypeAdapter(bounded)


def _checked_axis(axis: Any, adapter: TypeAdapter[Any], path: str, grid: bool) -> Any:
    if isinstance(axis, list | tuple):
        if not axis:
            raise UserError(f"`{path}` is an empty list. Give at least one value.")
        choices = list(dict.fromkeys(map(adapter.validate_python, axis)))
        return choices if len(choices) > 1 else choices[0]
    if not isinstance(axis, dict):
        return adapter.validate_python(axis)
    span = RangeSettings.model_validate(axis)
    low, high = adapter.validate_python(span.low), adapter.validate_python(span.high)
    for fault, cure in (
        (isinstance(low, bool), "list the choices instead"),
        (low >= high, "`low` must be below `high`"),
        (span.log and low <= 0, "with `log`, `low` must be above 0"),
        (span.log and span.step, "give `log` or `step`, not both"),
        (isinstance(low, int) and (span.step or 1) % 1, "`step` must be a whole number"),
        (span.step and (high - low) / span.step > LARGEST_GRID, "`step` is too small"),
        (grid and not span.step, "a grid needs a list of values, or a `step`"),
    ):
        if fault:
            raise UserError(f"Bad range for `{path}`: {cure}.")
    checked = {"low": low, "high": high, "log": span.log}
    if span.step:
        checked["step"] = type(low)(span.step)
        checked["high"] = _step(checked, int(_count(checked)) - 1)
    return checked


def _distance(choice: Any, default: Any) -> float:
    numbers = isinstance(choice, int | float) and isinstance(default, int | float)
    return abs(choice - default) if numbers else choice != default


def _step(axis: dict[str, Any], index: int) -> Any:
    return round(axis["low"] + index * axis["step"], 12)


def _count(axis: Any) -> float:
    if isinstance(axis, list):
        return len(axis)
    if "step" in axis:
        return math.floor((axis["high"] - axis["low"]) / axis["step"] + 1e-9) + 1
    return axis["high"] - axis["low"] + 1 if isinstance(axis["low"], int) else math.inf
