"""What any search has while it runs, whether it asks a test or a score."""

from collections.abc import Callable
from typing import Any, NamedTuple

from andrey_core.data.arrays import Array
from andrey_core.execution.ledger import Ledger
from andrey_core.execution.progress import Progress


class Execution(NamedTuple):
    """The progress bar, the checkpoint and the Dask client. Threads are those of `threads`."""

    progress: Progress
    ledger: Ledger | None
    client: Any

    def once(self, compute: Callable[[], dict[str, Array]], *inputs: Any) -> dict[str, Array]:
        """Work that is computed whole, or found in the checkpoint.

        `inputs` are all that it depends on beyond the data, the method and the search's settings.
        """
        return compute() if self.ledger is None else self.ledger.whole(compute, *inputs)

    def close(self) -> None:
        self.progress.close()
        if self.ledger is not None:
            self.ledger.close()
