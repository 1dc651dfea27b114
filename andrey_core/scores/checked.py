"""What stands between a search and any score."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

import numpy as np

from andrey_core.data.arrays import Floats, Ints
from andrey_core.data.table import Table
from andrey_core.errors import AndreyError, PluginError, listing
from andrey_core.scores.contract import Score


class CheckedScore(Score):
    """Any object with `gains`, held to the contract. An error names the score and the family."""

    takes_gaps = takes_covariance = True

    def __init__(self, inner: Any, table: Table, name: str) -> None:
        super().__init__(table)
        self.inner, self.name = inner, name
        self.score_equivalent = getattr(inner, "score_equivalent", True)
        self.options = inner.settings() if isinstance(inner, Score) else {}

    def local(self, child: int, parents: Sequence[int]) -> float:
        # With gaps, two families have different rows, so only their gains can be compared.
        if not (isinstance(self.inner, Score) and self.table.complete):
            return super().local(child, parents)
        value = self._call(lambda: float(self.inner.local(child, parents)), child, parents)
        if not value < np.inf:
            raise self._not_a_score(value, child, parents)
        return value

    def gains(self, child: int, parents: Sequence[int], candidates: Ints) -> Floats:
        def ask() -> Floats:
            found = np.asarray(self.inner.gains(child, parents, candidates), np.float64)
            if found.shape != (len(candidates),):
                raise ValueError(f"gains has shape {found.shape} for {len(candidates)} candidates")
            return found

        gains = self._call(ask, child, parents)
        if not (valid := gains < np.inf).all():
            at = valid.argmin()
            raise self._not_a_score(gains[at], child, [*parents, candidates[at]])
        return gains

    def settings(self) -> dict[str, Any]:
        return dict(self.options)

    def _call(self, ask: Callable[[], Any], child: int, parents: Sequence[int]) -> Any:
        try:
            return ask()
        except (AndreyError, CancelledError, MemoryError, Warning):
            raise
        except Exception as error:
            raise PluginError(
                f"The score {self.name} failed on {self._family(child, parents)}: "
                f"{type(error).__name__}: {error}"
            ) from error

    def _not_a_score(self, value: float, child: int, parents: Sequence[int]) -> PluginError:
        return PluginError(
            f"The score {self.name} returned {value} for {self._family(child, parents)}. "
            "It must be finite, or -inf where the data cannot fit the family."
        )

    def _family(self, child: int, parents: Sequence[int]) -> str:
        names = listing(self.table.names(parents))
        return f"{self.table.labels[child]!r} with {f'parents {names}' if names else 'no parents'}"
