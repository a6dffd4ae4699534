"""Users' own models and metrics. A plug-in is imported only when the user names it."""

import hashlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType

from ..errors import UserError
from ..evaluation.registry import Metric, metrics_for
from ..models.registry import ModelSpec

# Each loaded plug-in, by module name, with a hash of its code.
_loaded: dict[str, tuple[ModuleType, str]] = {}


def load_plugins(names: Iterable[str]) -> None:
    """Each name is a .py file or an importable module. A file is read afresh, so that edits take effect."""
    for name in names:
        try:
            module = _run_file(Path(name)) if name.endswith(".py") else importlib.import_module(name)
        except UserError:
            raise
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name]
            where = f" at line {lines[-1]}" if lines else ""
            raise UserError(f"The plug-in {name} failed to load{where}: {type(error).__name__}: {error}") from error
        _loaded[module.__name__] = module, _digest(Path(module.__file__).read_bytes() if module.__file__ else b"")


def _module_name(plugin: str) -> str:
    return f"gantune_plugin_{_digest(str(Path(plugin).resolve()).encode())}" if plugin.endswith(".py") else plugin


def metrics_with(task: str, plugins: Iterable[str]) -> dict[str, Metric]:
    """The task's metrics, less those that another run's plug-ins left in this process."""
    foreign = _loaded.keys() - set(map(_module_name, plugins))
    return {name: metric for name, metric in metrics_for(task).items() if metric.function.__module__ not in foreign}


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise UserError(f"There is no plug-in file at {path}.")
    name = _module_name(str(path))
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return module


def send_plugins_by_value() -> None:
    """Workers then need no copy of a plug-in's file."""
    from ray import cloudpickle

    for module, _ in _loaded.values():
        cloudpickle.register_pickle_by_value(module)


def code_hashes(specs: Mapping[str, ModelSpec], metrics: Mapping[str, Metric]) -> dict[str, dict[str, str]]:
    """What stored results depend on, for each label and each metric that a plug-in supplies."""
    homes = {spec.cls.__module__ for spec in specs.values()}
    hashes: dict[str, dict[str, str]] = {"models": {}, "metrics": {}}
    for label, spec in specs.items():
        if spec.cls.__module__ in _loaded:
            hashes["models"][label] = _loaded[spec.cls.__module__][1]
    for name, metric in metrics.items():
        if (home := metric.function.__module__) in _loaded:
            # Editing a model must not void a metric that shares its file.
            own_source = _digest(inspect.getsource(metric.function).encode()) if home in homes else None
            hashes["metrics"][name] = own_source or _loaded[home][1]
    return hashes


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
