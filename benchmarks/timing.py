"""How one library's process times a job and reports it to `speed.py`."""

import contextlib
import json
import re
import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def best_time(run: Callable[[Any], object], data: Any) -> None:
    """Print the best of the runs that fit in two seconds, after a small one that warms up.

    There are at least two, unless the first takes ten seconds.
    """
    with contextlib.suppress(Exception):  # A corner of the table may be untestable.
        run(data[:: max(1, len(data) // 120), -4:])
    times: list[float] = []
    spent = 0.0
    while spent < (2 if len(times) > 1 else 10):
        start = time.perf_counter()
        run(data)
        times.append(time.perf_counter() - start)
        spent += times[-1]
    # Not getrusage, whose peak for this process includes its parent's.
    own = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss or int(own[0])
    print(json.dumps({"seconds": min(times), "gigabytes": peak * 1024 / 1e9}))
