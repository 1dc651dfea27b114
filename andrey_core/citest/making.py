"""Building a test by name."""

from functools import partial
from typing import Any

from andrey_core.citest.protocol import CITest
from andrey_core.citest.testwise import TestwiseDeletion
from andrey_core.errors import require_choice, require_known
from andrey_core.registry import find_test, option_defaults
from andrey_core.seeding import resolve_seed
from andrey_core.table import Table, as_table

MISSING = ("error", "testwise")


def make_test(name: str, data: Any, *, missing: str = "error", **options: Any) -> CITest:
    """Build the installed test `name` over `data`, with its own `options`.

    `missing="testwise"` answers each query on the rows where its columns are all observed.
    Every test accepts `seed`; one that draws nothing ignores it.
    """
    require_choice("missing", missing, MISSING)
    factory = find_test(name).factory
    valid = option_defaults(factory)
    seed = options.pop("seed", None)
    if seed is not None or "seed" in valid:
        seed = resolve_seed(seed)
    require_known(f"The test {name}", options, valid)
    if "seed" in valid:
        options["seed"] = seed
    table = as_table(data)
    build = partial(_build, factory, name, options)
    if missing == "testwise" and not table.complete:
        return TestwiseDeletion(table, build)
    return build(table)


def _build(factory: type[CITest], name: str, options: dict[str, Any], table: Table) -> CITest:
    test = factory(table, **options)
    test.name = name
    return test
