"""The queue of jobs, each held back until the shared fits that it needs are done."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from ..models.base import Arrays
from .folder import RunFolder
from .jobs import FitJob, Job, Result
from .journal import Record
from .pruning import Bar

MOST_ATTEMPTS = 3
# Another job on the same machine or GPU may have been the cause.
OUT_OF_MEMORY = re.compile(r"^\w*MemoryError|can't allocate memory|CUDA.* out of memory")


@dataclass(frozen=True)
class Need:
    """A shared fit, and the fields that identify its record."""

    job: FitJob
    about: Record

    @property
    def identity(self) -> tuple[str, ...]:
        return "fit", self.about["asset"], self.about["model"], self.about["key"]


@dataclass(eq=False)
class Order:
    """A job in the queue. `about` starts its record, and `on_end` gets that record once it is stored."""

    job: Job
    about: Record
    needs: dict[str, Need] = field(default_factory=dict)
    on_end: Callable[[Record], None] = lambda record: None
    should_stop: Callable[[Record], bool] = lambda record: False
    bar: Bar = field(default_factory=Bar)
    urgent: bool = True  # jobs that nothing waits for are not: they fill the slots that would stand idle
    attempts: int = 0


class Schedule:
    """An executor calls `take` for work, `report` with each result, and `lose` when a worker dies."""

    def __init__(self, folder: RunFolder, store: Callable[[Record, Result], Record]) -> None:
        self.folder, self.store = folder, store
        self.slots = 1
        self.ready: deque[Order] = deque()
        self.spare: deque[Order] = deque()
        self.waiting: dict[tuple[str, ...], list[Order]] = {}
        self.running: set[Order] = set()

    @property
    def finished(self) -> bool:
        return not (self.ready or self.spare or self.running)

    def submit(self, order: Order) -> None:
        queue = self.ready if order.urgent else self.spare
        missing = [need for need in order.needs.values() if not self.folder.journal.find(*need.identity)]
        for need in missing:
            if need.identity not in self.waiting:
                self.waiting[need.identity] = []
                queue.appendleft(Order(need.job, need.about))
        if missing:
            self.waiting[missing[0].identity].append(order)
        else:
            queue.append(order)

    def take(self) -> tuple[Order, dict[str, Arrays]] | None:
        """The next job and its shared fits, or None if all that is left waits for a running job."""
        while self.ready or self.spare:
            order = (self.ready or self.spare).popleft()
            fits = {name: self.folder.journal.records[need.identity] for name, need in order.needs.items()}
            failed = [fit for fit in fits.values() if fit["state"] == "failed"]
            if failed:
                self._end(order, Result().fail(failed[0]["error"]))
                continue
            self.running.add(order)
            return order, {name: self.folder.read_weights(fit) for name, fit in fits.items()}
        return None

    def report(self, order: Order, result: Result) -> bool:
        """Whether the job should go on."""
        if OUT_OF_MEMORY.search(result.record.get("error") or "") and order.attempts + 1 < MOST_ATTEMPTS:
            self.lose(order, result.record["error"])
            return False
        if not result.done:
            if not order.should_stop(result.record):
                return True
            result.record["state"] = "pruned"
        self.running.discard(order)
        self._end(order, result)
        return False

    def lose(self, order: Order, reason: str) -> None:
        order.attempts += 1
        if order.attempts < MOST_ATTEMPTS:
            self.put_back(order)
        else:
            self.running.discard(order)
            self._end(order, Result().fail(f"its worker was lost {order.attempts} times: {reason}"))

    def put_back(self, order: Order) -> None:
        self.running.discard(order)
        self.ready.appendleft(order)

    def _end(self, order: Order, result: Result) -> None:
        record = self.store(order.about, result)
        if record["kind"] == "fit":
            for released in self.waiting.pop(("fit", record["asset"], record["model"], record["key"])):
                self.submit(released)
        order.on_end(record)
