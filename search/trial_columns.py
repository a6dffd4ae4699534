"""The columns of trials.csv, and a trial's row."""

from collections.abc import Iterable
from typing import Any

from .journal import Record

TRIAL_FRONT = ("asset", "model", "trial", "state", "value")
TRIAL_BACK = ("epochs", "best_epoch", "steps", "seconds", "wall_seconds", "seed", "device", "precision", "error")


class TrialColumns:
    """A setting named like another column gets a prefix."""

    def __init__(self, metrics: Iterable[str], settings: Iterable[str]) -> None:
        fixed = [*TRIAL_FRONT, *metrics, *TRIAL_BACK]
        self.of_setting = {name: f"setting_{name}" if name in fixed else name for name in settings}
        self.names = [*fixed, *self.of_setting.values()]

    def row(self, trial: Record) -> dict[str, Any]:
        """It may lack some columns, and hold other keys. A failed trial shows no scores."""
        scores = {"value": float("nan")} if trial["state"] == "failed" else trial["scores"]
        settings = {
            self.of_setting[name]: value for name, value in trial["settings"].items() if name in self.of_setting
        }
        return trial | scores | settings
