"""What a search returns."""

import os
from typing import Any

import attrs

from andrey_core.data.table import Label
from andrey_core.errors import InputError
from andrey_core.result import explanation, storage
from andrey_core.result.frames import data_frame
from andrey_core.result.record import Record
from andrey_core.result.stability import Stability


@attrs.frozen(eq=False, repr=False)
class Result(Record):
    """A graph with the evidence for each of its edges and marks, to explain, tabulate and save."""

    def __repr__(self) -> str:
        made = self.provenance
        return f"Result({made.search} with {made.method}: {self.graph!r})"

    def explain(self, a: Label, b: Label) -> str:
        """Why the pair has its edge or none, what set each mark, and what the marks claim."""
        return explanation.explain(self, a, b)

    def edge_columns(self) -> dict[str, list[Any]]:
        """The columns of `to_frame`, as lists."""
        return explanation.edge_columns(self)

    def to_frame(self, backend: str | None = None) -> Any:
        """A row for each edge, with its nearest test or its gain, and the rule behind each mark.

        `backend` is "pandas", "polars" or "pyarrow"; by default, the first that is installed.
        """
        return data_frame(self.edge_columns(), backend)

    def with_stability(self, stability: Stability) -> "Result":
        """This result, with frequencies that explanations, pictures and saved files then show."""
        if set(stability.nodes) != set(self.graph.nodes):
            raise InputError("The stability was measured on other columns than this result's.")
        return attrs.evolve(self, stability=stability)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole result as JSON, atomically. `andrey_core.load` reads it."""
        storage.save(self, path)


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result that `Result.save` wrote. It needs neither the data nor any plugin."""
    return Result(*attrs.astuple(storage.read(path), recurse=False))
