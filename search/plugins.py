"""Users' own models and metrics. A plug-in is imported only when the user names it."""

import hashlib
import importlib
import inspect
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, fields, is_dataclass
from pathlib import Path
from types import ModuleType

from ..errors import UserError
from ..evaluation.registry import TASKS, Metric, metrics_for
from ..models.base import Model
from ..models.registry import ModelSpec

# The other columns of the tables that hold metrics.
TAKEN_COLUMNS = re.compile(
    "asset|model|seeds?|state|trial|value|(validation_|relative_)?loss(_spread)?|epochs|best_epoch|steps|"
    "(wall_)?seconds|device|precision|error|missing|pareto|winner|baseline|recommended|verdict|reference|"
    "relative_se|p_value|p_holm|pit_p|in_confidence_set"
)


@dataclass(frozen=True)
class Plugin:
    """The user's own modules, by name, and a hash of their code as it was loaded."""

    modules: dict[str, ModuleType]
    digest: str

    @property
    def models(self) -> list[type[Model]]:
        members = (member for module in self.modules.values() for member in vars(module).values())
        classes = (member for member in members if inspect.isclass(member))
        return [cls for cls in classes if cls.__module__ in self.modules and issubclass(cls, Model)]

    @property
    def metrics(self) -> list[Metric]:
        registered = (metric for task in TASKS for metric in metrics_for(task).values())
        return [metric for metric in registered if metric.function.__module__ in self.modules and _is_current(metric)]

    def check(self) -> None:
        """Refuse now what would otherwise fail when results are stored."""
        for cls in self.models:
            defaults = [field.default for field in fields(cls.Settings)] if is_dataclass(cls.Settings) else [MISSING]
            if not all(isinstance(default, int | float | str | None) for default in defaults):
                raise UserError(
                    f"`{cls.__name__}.Settings` must be a dataclass, with a number, a bool or text as each default."
                )
        for metric in self.metrics:
            if TAKEN_COLUMNS.fullmatch(metric.name):
                raise UserError(f"The results have a column '{metric.name}' already. Give your metric another name.")


_loaded: dict[str, Plugin] = {}
_helper_names: set[str] = set()
# Metrics stay registered when their plug-in is loaded again, even if it no longer has them.
_outdated: list[Metric] = []


def load_plugins(names: Iterable[str]) -> None:
    """Each name is a .py file or an importable module. Edits since it was last loaded take effect."""
    for name in map(_full_name, names):
        try:
            modules = _run_file(Path(name)) if name.endswith(".py") else _import(name)
        except UserError:
            raise
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name]
            where = f" at line {lines[-1]}" if lines else ""
            raise UserError(f"The plug-in {name} failed to load{where}: {type(error).__name__}: {error}") from error
        _loaded.pop(name, None)  # the latest load comes last
        _loaded[name] = Plugin(modules, _hash_files(modules))
        _loaded[name].check()


def _full_name(name: str) -> str:
    return str(Path(name).expanduser().resolve()) if name.endswith(".py") else name


def _run_file(path: Path) -> dict[str, ModuleType]:
    """The file as a module, with any modules that it imports from beside it."""
    if not path.is_file():
        raise UserError(f"There is no plug-in file at {path}.")
    _retire_metrics(str(path))
    name = f"gantune_plugin_{_hash(str(path).encode())}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    with _importing_from(path.parent) as helpers:
        # Not an import, whose cached bytecode can miss a quick edit.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return {name: module} | helpers


@contextmanager
def _importing_from(folder: Path) -> Iterator[dict[str, ModuleType]]:
    """Gathers the modules that the block imports from a folder. They are read afresh, even if a plug-in had them."""
    earlier = {name: sys.modules.pop(name) for name in _helper_names & sys.modules.keys()}
    before = set(sys.modules)
    helpers: dict[str, ModuleType] = {}
    sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        yield helpers
    finally:
        sys.path.remove(str(folder))
        helpers |= _modules_under(name for name in sys.modules.keys() - before if _lies_in(folder, name))
        _helper_names.update(helpers)
        sys.modules.update(earlier | helpers)


def _lies_in(folder: Path, name: str) -> bool:
    module = vars(sys.modules[name]) if isinstance(sys.modules[name], ModuleType) else {}
    return module.get("__file__") == str(folder / f"{name}.py") or str(folder / name) in module.get("__path__", ())


def _import(name: str) -> dict[str, ModuleType]:
    if (earlier := _loaded.get(name)) and earlier.digest != _hash_files(earlier.modules):
        _retire_metrics(name)
        for module in earlier.modules:
            sys.modules.pop(module, None)
    importlib.import_module(name)
    return _modules_under([name])


def _modules_under(packages: Iterable[str]) -> dict[str, ModuleType]:
    prefixes = tuple(f"{package}." for package in packages)
    return {name: sys.modules[name] for name in sorted(sys.modules) if f"{name}.".startswith(prefixes)}


def _retire_metrics(name: str) -> None:
    if earlier := _loaded.get(name):
        _outdated.extend(earlier.metrics)


def _is_current(metric: Metric) -> bool:
    return not any(metric is outdated for outdated in _outdated)


def _supplier(member: object) -> Plugin | None:
    return next((plugin for plugin in reversed(_loaded.values()) if member.__module__ in plugin.modules), None)


def metrics_with(task: str, plugins: Iterable[str]) -> dict[str, Metric]:
    """The task's metrics, less those that another run's plug-ins left in this process."""
    named = set(map(_full_name, plugins))
    ours = {module for name in named & _loaded.keys() for module in _loaded[name].modules}
    return {
        name: metric
        for name, metric in metrics_for(task).items()
        if (metric.function.__module__ in ours or not _supplier(metric.function)) and _is_current(metric)
    }


def send_plugins_by_value() -> None:
    """Workers then need no copy of a plug-in's files."""
    from ray import cloudpickle

    for plugin in _loaded.values():
        for name in plugin.modules.keys() & sys.modules.keys():
            cloudpickle.register_pickle_by_value(sys.modules[name])


def code_hashes(specs: Mapping[str, ModelSpec], metrics: Mapping[str, Metric]) -> dict[str, dict[str, str]]:
    """What stored results depend on, for each label and each metric that a plug-in supplies."""
    hashes: dict[str, dict[str, str]] = {"models": {}, "metrics": {}}
    for label, spec in specs.items():
        if plugin := _supplier(spec.cls):
            hashes["models"][label] = plugin.digest
    for name, metric in metrics.items():
        if plugin := _supplier(function := metric.function):
            # Editing a model must not void a metric that shares its file.
            alone = plugin.models and inspect.isfunction(function)
            hashes["metrics"][name] = _hash(inspect.getsource(function).encode()) if alone else plugin.digest
    return hashes


def _hash_files(modules: Mapping[str, ModuleType]) -> str:
    files = [Path(file) for module in modules.values() if (file := getattr(module, "__file__", None))]
    return _hash(b"".join(file.read_bytes() for file in files if file.is_file()))


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
