"""Progress: a bar on a terminal, a plain line now and then elsewhere."""

import sys
import time

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 5


class ProgressBar:
    def __init__(self, title: str, total: int, unit: str, done: int = 0) -> None:
        self._title, self._total, self._unit = title, total, unit
        self._done = self._done_before = done
        self._started, self._next_line = time.monotonic(), 0.0
        self._bar = tqdm(
            desc=title, total=total, initial=done, unit=unit, disable=None, leave=False
        )

    def advance(self, status: str = "") -> None:
        self._done += 1
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update()
        now = time.monotonic()
        if self._bar.disable and (now >= self._next_line or self._done == self._total):
            pace = (now - self._started) / (self._done - self._done_before)
            left = tqdm.format_interval(pace * (self._total - self._done))
            count = f"{self._unit} {self._done}/{self._total}"
            print(f"{self._title}: {count}, {left} left. {status}".rstrip(), file=sys.stderr)
            self._next_line = now + _SECONDS_BETWEEN_LINES

    def close(self) -> None:
        self._bar.close()
