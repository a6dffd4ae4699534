"""Checking a config against its task, models and metrics, which needs no data."""

from pydantic import ValidationError

from ..errors import UserError, unknown
from ..models.registry import find_model
from .config import Config, explain
from .plugins import metrics_with
from .space import Space, build_space
from .tasks import TASKS, Task


def resolve(config: Config) -> tuple[Config, dict[str, Space]]:
    """The config with every default written out, and the space of each searched model."""
    task = TASKS[config.task]
    config = config.model_copy(deep=True)
    try:
        config.task_options = task.Options.model_validate(config.task_options).model_dump()
    except ValidationError as error:
        raise explain(error, task.Options, "task_options") from None
    if config.data.inputs and not task.reads_other_series:
        raise UserError(f"Task `{task.name}` reads each asset alone. Remove `data.inputs`.")
    _resolve_objective(config, task)
    spaces = {}
    for label, given in (config.models or {name: {} for name in task.default_models}).items():
        given = dict(given)
        name = str(given.pop("model", label))
        if label.lower() in task.baselines or name in task.baselines:
            if given or name != label:
                raise UserError(f"`models.{label}`: the baselines always run, with no settings. Remove or rename it.")
            continue
        spaces[label] = build_space(find_model(task.name, name), given, config.search.method == "grid", label)
    config.models = {label: space.as_config() for label, space in spaces.items()} or {task.incumbent: {}}
    return config, spaces


def _resolve_objective(config: Config, task: type[Task]) -> None:
    search = config.search
    search.objective = list(dict.fromkeys(search.objective)) or [task.objective]
    metrics = metrics_with(task.name, config.plugins)
    usable = [name for name, metric in metrics.items() if metric.objective]
    for name in search.objective:
        if name in metrics and name not in usable:
            raise UserError(f"`{name}` is reported, but cannot be an objective. Choose from: {', '.join(usable)}.")
        if name not in usable:
            raise unknown("objective", name, usable)
    if search.prune and len(search.objective) > 1:
        raise UserError("A search with several objectives cannot prune. Remove `search.prune`.")
    if search.prune is None:
        search.prune = search.method == "optuna" and len(search.objective) == 1
