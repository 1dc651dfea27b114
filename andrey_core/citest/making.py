"""Building a test by name."""

from typing import Any

import attrs

from andrey_core.citest.base import CITest
from andrey_core.citest.deletion.testwise import TestwiseDeletion
from andrey_core.data.kinds import MISSING
from andrey_core.data.table import Table, as_table
from andrey_core.errors import require_choice, require_known
from andrey_core.registry import find_test, option_defaults
from andrey_core.seeding import resolve_seed


def make_test(name: str, data: Any, *, missing: str = "error", **options: Any) -> CITest:
    """Build the installed test `name` over `data`, with its own `options`.

    `missing="testwise"` answers each query on the rows where its columns are all observed.
    Every test accepts `seed`; one that draws nothing only records it.
    """
    require_choice("missing", missing, MISSING)
    factory = find_test(name).factory
    valid = option_defaults(factory)
    seed = resolve_seed(options.pop("seed", None))
    require_known(f"The test {name}", options, valid)
    return Recipe(factory, name, options, seed).on(as_table(data), testwise=missing == "testwise")


@attrs.frozen
class Recipe:
    """All that makes a test, but its table."""

    factory: type[CITest]
    name: str
    options: dict[str, Any]
    seed: int

    @classmethod
    def of(cls, test: CITest) -> "Recipe":
        """What builds a test like this one."""
        whole = test.whole if isinstance(test, TestwiseDeletion) else test
        return cls(type(whole), whole.name, whole.options, whole.seed)

    def settings(self) -> dict[str, Any]:
        """Every option but the seed, defaults included, for results and checkpoints."""
        defaults = option_defaults(self.factory) if self.factory.reads_table else {}
        return {k: v for k, v in {**defaults, **self.options}.items() if k != "seed"}

    def on(self, table: Table, *, testwise: bool) -> CITest:
        """The test over `table`, deleting test-wise if that is asked for and there are gaps."""
        return TestwiseDeletion(table, self) if testwise and not table.complete else self(table)

    def __call__(self, table: Table) -> CITest:
        options = dict(self.options)
        if "seed" in options or "seed" in option_defaults(self.factory):
            options["seed"] = self.seed
        # The seed is there before the constructor runs, which may draw without taking one.
        test: Any = self.factory.__new__(self.factory, table, **options)
        test.seed = self.seed
        test.__init__(table, **options)
        test.name = self.name
        return test
