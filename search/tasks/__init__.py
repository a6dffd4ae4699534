"""The tasks, by name."""

from ..config import Config
from .base import Task
from .levels import Levels
from .returns import Returns
from .volatility import Volatility

TASKS: dict[str, type[Task]] = {task.name: task for task in (Returns, Levels, Volatility)}


def task_of(config: Config, inputs: list[str]) -> Task:
    return TASKS[config.task](config.task_options, inputs, config.data.outliers == "iqr")
