"""Progress on standard error: a bar on a terminal or in a notebook, plain lines elsewhere."""

import sys
import time
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from imgnet.text import printable

SECONDS_BETWEEN_LINES = 30


class Reporter:
    """What the core calls as it works. This one shows nothing."""

    def start(self, task: str, done: int, total: int) -> None:
        pass

    def advance(self, done: int) -> None:
        pass

    def finish(self) -> None:
        pass

    def message(self, text: str) -> None:
        pass

    def history_written(self, run_folder: Path) -> None:
        pass


class Relay(Reporter):
    """Passes everything on."""

    def __init__(self, inner: Reporter) -> None:
        self._inner = inner

    def start(self, task: str, done: int, total: int) -> None:
        self._inner.start(task, done, total)

    def advance(self, done: int) -> None:
        self._inner.advance(done)

    def finish(self) -> None:
        self._inner.finish()

    def message(self, text: str) -> None:
        self._inner.message(text)

    def history_written(self, run_folder: Path) -> None:
        self._inner.history_written(run_folder)


class LineReporter(Reporter):
    def __init__(self) -> None:
        self.start("", 0, 0)

    def start(self, task: str, done: int, total: int) -> None:
        self._task, self._first, self._total = task, done, total
        self._started = self._shown = time.monotonic()

    def advance(self, done: int) -> None:
        now = time.monotonic()
        if now - self._shown >= SECONDS_BETWEEN_LINES and self._first < done <= self._total:
            left = timedelta(seconds=int((now - self._started) * (self._total - done) / (done - self._first)))
            self.message(f"{self._task}: {100 * done // self._total}%, {left} left at this pace")
            self._first, self._started = done, now  # a detector's first epochs are far slower than the rest

    def message(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)
        self._shown = time.monotonic()


class BarReporter(Reporter):
    def __init__(self, console: Console) -> None:
        self._console = console
        self._bar = Progress(disable=True)

    def start(self, task: str, done: int, total: int) -> None:
        self._bar = Progress(console=self._console, transient=True, auto_refresh=False, redirect_stdout=False)
        self._task = self._bar.add_task(task, completed=done, total=total or None)
        self._bar.start()

    def advance(self, done: int) -> None:
        self._bar.update(self._task, completed=done, refresh=True)

    def finish(self) -> None:
        self._bar.stop()

    def message(self, text: str) -> None:
        self._console.print(printable(text), markup=False, highlight=False, emoji=False, soft_wrap=True)


def make_reporter(verbose: bool = True) -> Reporter:
    if not verbose:
        return Reporter()
    console = Console(stderr=True)
    return BarReporter(console) if console.is_terminal or console.is_jupyter else LineReporter()
