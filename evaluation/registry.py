"""Metrics by name. Built-in ones and users' plug-ins register the same way."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from ..errors import UserError, unknown
from .outcome import Outcome

TASKS = ("returns", "levels", "volatility")
BUILT_INS = f"{__package__}.metrics"

MetricFunction = Callable[[Outcome], float]


class Undefined(Exception):
    """A metric cannot be computed for this outcome. The message says why."""


@dataclass(frozen=True)
class Metric:
    name: str
    function: MetricFunction
    objective: bool
    higher_is_better: bool
    every_trial: bool


_by_task: dict[str, dict[str, Metric]] = {task: {} for task in TASKS}


def register_metric(
    name: str,
    *,
    tasks: Iterable[str] = TASKS,
    objective: bool | tuple[str, ...] = True,
    higher_is_better: bool = False,
    every_trial: bool = False,
) -> Callable[[MetricFunction], MetricFunction]:
    """Register the decorated `function(outcome) -> float`, which raises `Undefined` where it has no value.

    Args:
        name: the metric's column in the tables, and its name in `search.objective`.
        tasks: the tasks whose final models it scores.
        objective: whether a search may optimise it, or the tasks in which it may.
        higher_is_better: the direction in which a search optimises it.
        every_trial: score it at every validation checkpoint too. It must be quick.
    """
    tasks = (tasks,) if isinstance(tasks, str) else tuple(tasks)
    for task in tasks:
        if task not in TASKS:
            raise unknown("task", task, TASKS)

    def register(function: MetricFunction) -> MetricFunction:
        taken = _all_metrics().get(name)
        if taken and taken.function.__module__ == BUILT_INS:
            raise UserError(f"The metric name '{name}' is built in. Give your metric another name.")
        metric = Metric(name, function, bool(objective), higher_is_better, every_trial)
        for task, metrics in _by_task.items():
            metrics.pop(name, None)
            if task in tasks:
                metrics[name] = metric if isinstance(objective, bool) else replace(metric, objective=task in objective)
        return function

    return register


def _all_metrics() -> dict[str, Metric]:
    import_module(BUILT_INS)
    return {name: metric for metrics in _by_task.values() for name, metric in metrics.items()}


def metrics_for(task: str) -> dict[str, Metric]:
    import_module(BUILT_INS)
    return dict(_by_task[task])


def built_in_metrics(task: str) -> dict[str, Metric]:
    return {name: metric for name, metric in metrics_for(task).items() if metric.function.__module__ == BUILT_INS}


def score(outcome: Outcome, names: Iterable[str] | Mapping[str, Metric]) -> tuple[dict[str, float], dict[str, str]]:
    """Each named metric's value, NaN where it is missing, and the reason for each missing one."""
    metrics = names if isinstance(names, Mapping) else _all_metrics()
    values, reasons = {}, {}
    for name in names:
        if name not in metrics:
            raise unknown("metric", name, metrics)
        try:
            with np.errstate(all="ignore"):
                values[name] = float(metrics[name].function(outcome))
            if not np.isfinite(values[name]):
                raise Undefined("the result is not a finite number")
        except Undefined as reason:
            values[name], reasons[name] = np.nan, str(reason)
        except Exception as error:
            # A fault in one metric, such as a plug-in's typo, must not cost a trained model.
            values[name], reasons[name] = np.nan, f"{type(error).__name__}: {error}"
    return values, reasons
