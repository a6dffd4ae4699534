"""The mirror's process. A line on its input asks it to finish, and the end of its input to stop."""

import json
import os
import re
import signal
import sys
import threading
from pathlib import Path
from typing import BinaryIO

from ..cluster.children import import_for_good
from .mirror_process import FAULT, SECONDS_TO_STOP, ForecastTypes, without_credentials

SECONDS_BETWEEN_LOOKS, SECONDS_BETWEEN_TRIES = 1.0, 5.0
TRIES_AT_THE_END = 2
NICENESS = 19  # the lowest priority; Ray's workers have 15


class Orders:
    """Listens to the driver. `writing` is held while an MLflow run is open, so that stopping leaves none running."""

    def __init__(self) -> None:
        self.writing, self.finishing, self.stopping = threading.Lock(), threading.Event(), threading.Event()
        self.forecast_types: ForecastTypes = {}
        stream = os.fdopen(os.dup(sys.stdin.fileno()), "rb", buffering=0)
        threading.Thread(target=self._listen, args=(stream,), daemon=True).start()

    def _listen(self, stream: BinaryIO) -> None:
        if (line := stream.readline()).endswith(b"\n"):
            self.forecast_types = json.loads(line)
            self.finishing.set()
            stream.read()
        self.stopping.set()
        self.writing.acquire(timeout=SECONDS_TO_STOP)
        os._exit(1)


def describe(error: Exception) -> str:
    text = " ".join(str(error).split())
    if "Max retries exceeded" in text or "timed out" in text:
        cause = re.search(r"\[Errno -?\d+\] ([^\"')]+)|(SSL[^\"')]+)", text)
        return "the server does not answer" + (f" ({cause[1] or cause[2]})" if cause else "")
    return str(without_credentials(f"{type(error).__name__}: {text}"))[:300].rstrip(".")


def main(path: Path) -> None:
    # The driver gets these signals too, and decides.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    orders = Orders()
    mirrors = import_for_good(f"{__package__}.mirror")
    mirror, tries_left = None, TRIES_AT_THE_END
    while not orders.stopping.is_set():
        finishing = orders.finishing.is_set()
        try:
            # After a failure, what the store holds is read again: a call may have arrived though its answer did not.
            mirror = mirror or mirrors.Mirror(path)
            for record in mirror.new_records():
                if orders.stopping.is_set():
                    return
                with orders.writing:
                    mirror.log(record)
            if finishing:
                with orders.writing:
                    return mirror.conclude(orders.forecast_types)
            orders.finishing.wait(SECONDS_BETWEEN_LOOKS)
        except Exception as error:
            mirror, tries_left = None, tries_left - finishing
            if not tries_left:
                sys.exit(describe(error))
            if not finishing:
                print(f"{FAULT}{describe(error)}", flush=True)
            orders.finishing.wait(SECONDS_BETWEEN_TRIES)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
