"""How often each edge and mark recurred over subsamples."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs

from andrey_core.data.table import Label, label_key
from andrey_core.errors import InputError, listing
from andrey_core.graph.mixed import MARKS, TEXTS, Edge
from andrey_core.result.frames import data_frame
from andrey_core.result.frozen import frozen_dict

_WRITTEN = ("-->", "<--", "---", "<->", "o->", "<-o", "o-o", "--o", "o--")


@attrs.frozen(slots=False, repr=False)
class Stability:
    """What `stability` returns. Every frequency is a share of `n_subsamples`."""

    nodes: tuple[Label, ...] = attrs.field(eq=frozenset)
    counts: Mapping[Edge, int] = attrs.field(converter=frozen_dict)
    """How many of the graphs held each edge, as `Graph.edges` writes it."""
    n_subsamples: int
    """The subsamples that gave a graph."""
    n_rows: int
    """The rows in each."""
    seed: int
    n_refused: int = 0
    """Further subsamples that the search refused, as when two rare columns became copies."""

    def __repr__(self) -> str:
        return f"Stability({self.n_subsamples} subsamples of {self.n_rows} rows)"

    def frequency(self, a: Label, b: Label) -> float:
        """How often `a` and `b` were adjacent, with any marks."""
        return sum(self._counts(a, b).values()) / self.n_subsamples

    def marks(self, a: Label, b: Label) -> dict[str, float]:
        """How often each edge, as read from `a` to `b`, joined them; the commonest first."""
        counts = sorted(self._counts(a, b).items(), key=lambda item: (-item[1], item[0]))
        return {text: count / self.n_subsamples for text, count in counts}

    def pairs(self) -> list[tuple[Label, Label]]:
        """Every pair that was ever adjacent; the most frequent first."""
        pairs = [(a, b) for a, b in self._by_pair if label_key(a) <= label_key(b)]
        return sorted(pairs, key=lambda pair: (-self.frequency(*pair), *map(label_key, pair)))

    def to_frame(self, backend: str | None = None) -> Any:
        """A row for each of `pairs`: its frequency, and that of each edge that occurred."""
        pairs = self.pairs()
        marks = [self.marks(a, b) for a, b in pairs]
        seen = [text for text in _WRITTEN if any(text in found for found in marks)]
        columns: dict[str, list[Any]] = {
            "source": [a for a, _ in pairs],
            "target": [b for _, b in pairs],
            "frequency": [self.frequency(a, b) for a, b in pairs],
        }
        columns |= {text: [found.get(text, 0.0) for found in marks] for text in seen}
        return data_frame(columns, backend)

    @cached_property
    def _by_pair(self) -> dict[tuple[Label, Label], dict[str, int]]:
        found: dict[tuple[Label, Label], dict[str, int]] = {}
        for (a, text, b), count in self.counts.items():
            found.setdefault((a, b), {})[text] = count
            found.setdefault((b, a), {})[TEXTS[MARKS[text][::-1]]] = count
        return found

    def _counts(self, a: Label, b: Label) -> dict[str, int]:
        if (a, b) not in self._by_pair:
            for node in (a, b):
                if node not in self.nodes:
                    raise InputError(f"No node {node!r}. Nodes: {listing(self.nodes, 30)}.")
        return self._by_pair.get((a, b), {})
