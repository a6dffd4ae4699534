"""Reading a config from a file, a built-in name or a dict, with the command line's changes applied."""

import copy
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..configs import built_in_configs
from ..data.settings import BUILT_IN_SOURCES, DataSettings
from ..errors import UserError, unknown
from .config import Config, explain
from .yaml_text import parse_yaml

LARGEST_CONFIG_BYTES = 1_000_000

ConfigSource = str | os.PathLike[str] | Mapping[str, Any]
Changes = Sequence[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    """A checked config, the folder that it runs in by default, and what the user should know of it."""

    config: Config
    folder: Path
    notes: list[str]


def read_file(path: Path) -> dict[str, Any]:
    if path.stat().st_size > LARGEST_CONFIG_BYTES:
        raise UserError(f"{path} is over the 1 MB limit for a config. A price file goes after --data.")
    settings = parse_yaml(path.read_bytes(), path)
    if not isinstance(settings, dict):
        raise UserError(f"{path} holds no config. Start from `gantune configs fx`; a price file goes after --data.")
    return settings


def apply_changes(settings: dict[str, Any], changes: Changes) -> None:
    """Set dotted keys, given as a mapping or as `--set` writes them."""
    for change in changes:
        if isinstance(changes, Mapping):
            key, value = change, copy.deepcopy(changes[change])
        else:
            key, equals, text = change.partition("=")
            if not equals:
                raise UserError(f"--set takes KEY=VALUE, such as search.trials=20, not '{change}'.")
            # A date format or a decimal comma is no YAML, and needs no quotes here.
            value = text if text.startswith(("%", ",")) else parse_yaml(text, f"--set {key}")
        *parents, last = key.strip().split(".")
        section = settings
        for parent in parents:
            if isinstance(section.get(parent), list) and parent == "models":
                section[parent] = dict.fromkeys(map(str, section[parent]))
            # Copied, since YAML aliases share one mapping.
            inner = section.get(parent) or {}
            if not isinstance(inner, dict):
                raise UserError(f"Cannot set `{key}`: `{parent}` is a value, not a section.")
            section[parent] = dict(inner)
            section = section[parent]
        section[last] = value


def validate(settings: dict[str, Any]) -> Config:
    try:
        return Config.model_validate(
            {key: value for key, value in settings.items() if value is not None or key not in Config.model_fields}
        )
    except ValidationError as error:
        raise explain(error, Config) from None


def data_settings(section: dict[str, Any], changes: Changes) -> DataSettings:
    """For commands that read prices but no config."""
    settings = {"data": section}
    apply_changes(settings, changes)
    if settings.keys() != {"data"}:
        raise UserError("This command only reads prices, so --set takes only `data.*` keys, such as data.start.")
    return validate(settings).data


def read_config(
    source: ConfigSource,
    changes: Changes = (),
    data: str | os.PathLike[str] | None = None,
    frame: bool = False,
) -> Request:
    """`data` is a path that replaces the config's source, and `frame` says that a DataFrame does."""
    settings, base, built_in = _find(source)
    section = settings["data"] = settings.get("data") or {}
    notes = []
    if isinstance(section, dict):
        _resolve_source(section, base)
        if data is not None or frame:
            section["source"] = None if frame else os.fspath(data or "")
            if built_in and [section.pop(key) for key in ("assets", "inputs", "start", "end") if key in section]:
                notes.append(f"Using all of your data, not the assets and dates of `{source}`.")
    _resolve_plugins(settings, base)
    apply_changes(settings, changes)
    _resolve_plugins(settings, Path.cwd())
    if isinstance(settings["data"], dict):
        _resolve_source(settings["data"], Path.cwd())
    config = validate(settings)
    suffix = "-data" if frame else "" if data is None else f"-{Path(data).resolve().stem}"
    return Request(config, Path("runs") / re.sub(r"[^\w=^-]+", "_", config.name + suffix), notes)


def _find(source: ConfigSource) -> tuple[dict[str, Any], Path, bool]:
    if isinstance(source, Mapping):
        return copy.deepcopy(dict(source)), Path.cwd(), False
    built_in = built_in_configs()
    path = built_in.get(str(source), Path(source))
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise UserError(f"There is no config file at {path}.")
        raise unknown("config", source, built_in)
    return {"name": path.stem} | read_file(path), path.parent, str(source) in built_in


def _resolve_plugins(settings: dict[str, Any], base: Path) -> None:
    plugins = settings.get("plugins") or []
    settings["plugins"] = [
        str((base / Path(name).expanduser()).resolve())
        if isinstance(name, str | Path) and str(name).endswith(".py")
        else name
        for name in (plugins if isinstance(plugins, list | tuple) else [plugins])
    ]


def _resolve_source(section: dict[str, Any], base: Path) -> None:
    source = section.get("source")
    if isinstance(source, str | os.PathLike) and source and source not in BUILT_IN_SOURCES:
        section["source"] = str((base / Path(source).expanduser()).resolve())
