"""The built-in experiments."""

from pathlib import Path


def built_in_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"), key=lambda path: path.stem)}
