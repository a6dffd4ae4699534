"""Telling the user how a run goes: a bar in a terminal, and plain lines in a log."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import Any

from rich import progress as bars
from rich.console import Console

SECONDS_BETWEEN_LINES = 15.0
MOST_FAILURES_SHOWN = 10


def plain_console(stderr: bool = False, quiet: bool = False) -> Console:
    """Users' text is never read as markup."""
    return Console(stderr=stderr, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self.console = plain_console(quiet=quiet)
        self.bar: bars.Progress | None = None
        self.done: Counter[str] = Counter()

    def note(self, text: str) -> None:
        self.console.print(text)

    def warn(self, text: str) -> None:
        (plain_console(stderr=True) if self.console.quiet else self.console).print(text, style="yellow")

    @contextmanager
    def counting(self, stored: Iterable[dict[str, Any]], trials: int, retrainings: int) -> Iterator[None]:
        self.totals = Counter(trial=trials, retraining=retrainings)
        self.done = Counter()
        for record in stored:
            self._count(record)
        if self.done:
            self.note(f"Resuming: {self._counts()}.")
        self.started = self.last_line = time.monotonic()
        self.trained_at_start, self.failures_shown = self._trained(), 0
        if self.console.is_terminal:
            text = bars.TextColumn("{task.description}", markup=False)
            self.bar = bars.Progress(
                bars.BarColumn(), bars.TimeElapsedColumn(), text, console=self.console, transient=True
            )
            self.task = self.bar.add_task("starting", total=self.totals.total(), completed=self._finished())
        with self.bar or nullcontext():
            yield

    def advance(self, record: dict[str, Any]) -> None:
        self._count(record)
        if record["state"] == "failed" and self.failures_shown < MOST_FAILURES_SHOWN:
            self.failures_shown += 1
            what = f"trial {record['trial']}" if record["kind"] == "trial" else f"({record['kind']})"
            self.warn(f"{record['asset']} {record['model']} {what} failed: {record['error']}".strip())
        if self.bar:
            self.bar.update(self.task, completed=self._finished(), description=self._status())
        elif time.monotonic() - self.last_line > SECONDS_BETWEEN_LINES:
            self.last_line = time.monotonic()
            self.note(f"[{_clock(self.last_line - self.started)}] {self._status()}")

    def _count(self, record: dict[str, Any]) -> None:
        if record["kind"] == "trial":
            self.done.update(["trial", record["state"]])
        elif record["kind"] != "fit":
            self.done.update(["retraining", "baseline" if record.get("trial") is None else "winner"])

    def _finished(self) -> int:
        return sum(min(self.done[kind], total) for kind, total in self.totals.items())

    def _trained(self) -> int:
        """Baselines take almost no time, so they would flatter the pace."""
        return self.done["trial"] + self.done["winner"]

    def _counts(self) -> str:
        done, totals = self.done, self.totals
        trials = f"{done['trial']}/{totals['trial']} trials ({done['pruned']} pruned, {done['failed']} failed), "
        final = f"{min(done['retraining'], totals['retraining'])}/{totals['retraining']} final fits"
        return (trials if totals["trial"] else "") + final

    def _status(self) -> str:
        new, left = self._trained() - self.trained_at_start, self.totals.total() - self._finished()
        if new < 5 or not left:
            return self._counts()
        return f"{self._counts()}, about {_clock((time.monotonic() - self.started) * left / new)} left"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
