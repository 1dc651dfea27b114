"""The progress bar."""

import sys
from typing import Any


def is_watched() -> bool:
    """Whether someone can see a bar: standard error is a terminal, or this is a notebook."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """One line on standard error: the stage and depth, the edges left and the time left."""

    def __init__(self, shown: bool | None) -> None:
        self.shown = is_watched() if shown is None else shown
        self._bar: Any = None

    def start(self, title: str, total: float) -> None:
        """Begin a stage of `total` units of work."""
        self.close()
        if self.shown:
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
            self._bar = tqdm(desc=title, total=max(total, 1), bar_format=layout, leave=False)

    def update(self, done: float, note: str = "") -> None:
        """Show that `done` units of this stage are finished."""
        if self._bar is not None:
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(min(done, self._bar.total) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
