"""Progress: a bar on a terminal, a plain line now and then elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 5
_BAR = "{l_bar}{bar}| {n_fmt}/{total_fmt}{postfix}"
_pauses: list[float] = []


@contextmanager
def paused() -> Iterator[None]:
    """Keep work that will not come again out of every bar's time left."""
    started = time.monotonic()
    try:
        yield
    finally:
        _pauses.append(time.monotonic() - started)


def _working_time() -> float:
    return time.monotonic() - sum(_pauses)


@cache
def say_once(line: str) -> None:
    tqdm.write(line, file=sys.stderr)


class ProgressBar:
    def __init__(self, title: str, total: int, unit: str, done: int = 0) -> None:
        self._title, self._total, self._unit = title, total, unit
        self._done = self._done_before = done
        self._started = self._next_line = _working_time()
        self._bar = tqdm(
            desc=title, total=total, initial=done, bar_format=_BAR, disable=None, leave=False
        )

    def advance(self, status: str = "") -> None:
        self._done += 1
        now = _working_time()
        pace = (now - self._started) / (self._done - self._done_before)
        left = tqdm.format_interval(pace * (self._total - self._done))
        outlook = f"{left} left. {status}".rstrip()
        self._bar.set_postfix_str(outlook, refresh=False)
        self._bar.update()
        if self._bar.disable and (now >= self._next_line or self._done == self._total):
            count = f"{self._unit} {self._done}/{self._total}"
            print(f"{self._title}: {count}, {outlook}", file=sys.stderr)
            self._next_line = now + _SECONDS_BETWEEN_LINES

    def close(self) -> None:
        self._bar.close()
