"""How one library's process times a job and reports it to `speed.py`."""

import contextlib
import json
import time
from collections.abc import Callable
from typing import Any


def best_time(run: Callable[[Any], object], data: Any) -> None:
    """Print the best of up to five runs within two seconds, after a small one that warms up."""
    with contextlib.suppress(Exception):  # A corner of the table may be untestable.
        run(data[:: max(1, len(data) // 120), -4:])
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        start = time.perf_counter()
        run(data)
        times.append(time.perf_counter() - start)
    print(json.dumps({"seconds": min(times)}))
