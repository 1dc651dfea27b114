"""Columns of text as numbers, times or categories."""

from collections.abc import Collection, Mapping

import polars as pl

from andrey_ci_workbench.reading.choices import Mark
from andrey_core import InputError
from andrey_core.errors import require_choice

MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>", "NaT", "*", "?")
# Among words, these may be categories.
_MISSING_NUMBER = ("None", "na", ".", "\\N")
_MOST_CATEGORIES = 20
"""More distinct cells than this, all shaped like measurements, are no set of labels."""
_TRUTH = {"true": 1.0, "false": 0.0}
_UNIT = r"^[$€£¥]\s*|\s*[%$€£¥]$"
_NUMERAL = r"^[-+]?[\d.,' \u00a0\u202f]*\d[.,]?([eE][-+]?\d+)?$"
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_LOCAL_DATE = r"^\d{1,4}[./ -](\d{1,2}|[A-Za-z]{3,9})[./ -]\d{2,4}\b|^[A-Za-z]{3,9} \d{1,2}, \d{4}"
# As a clock shows it, or as Python and pandas print a duration: "1 day, 2:30:00".
_CLOCK = (
    r"(?i)^(?:(?<days>-?\d{1,6}) days?,? \+?)?(?<minus>-)?(?<hours>\d{1,7}):(?<minutes>[0-5]\d)"
    r"(?::(?<seconds>[0-5]\d(?:[.,]\d+)?))? ?(?<half>[ap]m)?$"
)
_DAY_FORMS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")


def _pattern(mark: str) -> str:
    """A number with this decimal mark, whose thousands may be set apart."""
    group = f"[{',' if mark == '.' else '.'}' \u00a0\u202f]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+"
    return rf"^[-+]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


def typed_columns(
    text: pl.DataFrame,
    rows: pl.Series,
    categorical: Collection[str],
    decimal: str | None,
    missing: Mapping[str, list[Mark]],
    comma_likely: bool,
) -> list[pl.Series]:
    """The columns of `text`, typed. Messages quote their names as given, and `rows`."""
    if decimal is not None:
        require_choice("decimal", decimal, (".", ","))
    text = text.select(
        pl.when(~pl.col(name).is_in([*MISSING, *_texts(missing[name])])).then(pl.col(name))
        for name in text.columns
    )
    plain = text.select(pl.all().cast(pl.Float64, strict=False))
    done = {
        column.name: column
        for column, source in zip(plain, text)
        if column.null_count() == source.null_count()
    }
    free = [column for column in text if column.name not in categorical]
    numerals = {c.name: _numerals(c) for c in free if c.name not in done}
    odd = [column for column in numerals.values() if column.str.contains(_NUMERAL).any()]
    if decimal is None and (odd or comma_likely):
        judged = [numerals.get(column.name, column) for column in free]
        decimal = _decimal_mark(judged, rows, comma_likely)
    found = []
    for column in text:
        numbers = None if decimal == "," else done.get(column.name)
        # A mark that is a number stands for its value, however a cell spells it.
        if marked := _values(missing[column.name], decimal or "."):
            values = _numbers(_numerals(column), decimal or ".") if numbers is None else numbers
            column = _blanked(column, values.is_in(marked))
            numbers = None if numbers is None else _blanked(numbers, values.is_in(marked))
        if column.name in categorical:
            found.append(column)
        elif numbers is not None:
            found.append(numbers)
        else:
            found.append(_typed(column, _numerals(column), rows, decimal or "."))
    return found


def without_marks(column: pl.Series, marks: list[Mark]) -> pl.Series:
    """A column that came with a type, with the cells that hold one of `marks` made missing."""
    if not marks or column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):
        return column
    if column.dtype.is_numeric():
        # In the column's own precision, where -999.9 is another number.
        kind = column.dtype if column.dtype.is_float() else pl.Float64
        marked = pl.Series(_values(marks, "."), dtype=kind)
        return _blanked(column, column.cast(kind).is_in(marked.implode()))
    text = column.cast(pl.String).str.replace(r"( 00:00:00)?\.0+$", "")
    by_value = text.cast(pl.Float64, strict=False).is_in(_values(marks, "."))
    return _blanked(column, text.is_in(_texts(marks)) | by_value)


def _texts(marks: list[Mark]) -> list[str]:
    return [mark for mark in marks if isinstance(mark, str)]


def _values(marks: list[Mark], decimal: str) -> list[float]:
    """The marks that are numbers, written as the file writes them or else plainly."""
    values = [mark for mark in marks if not isinstance(mark, str)]
    if _texts(marks):
        text = pl.Series(_texts(marks))
        read = _numbers(text, decimal).fill_null(text.cast(pl.Float64, strict=False))
        values.extend(read.drop_nulls())
    return values


def _blanked(column: pl.Series, where: pl.Series) -> pl.Series:
    return column.zip_with(~where.fill_null(False), column.clear(1))


def _numerals(column: pl.Series) -> pl.Series:
    """The cells without what a spreadsheet adds to a number: its own minus, or one unit."""
    column = column.replace(_MISSING_NUMBER, [None] * len(_MISSING_NUMBER))
    column = column.str.replace("\u2212", "-", literal=True)
    column = column.str.replace(r"^-([$€£¥])", "${1}-")
    if column.drop_nulls().str.extract(f"({_UNIT})").str.strip_chars().n_unique() == 1:
        return column.str.replace(_UNIT, "")
    return column


def _decimal_mark(columns: list[pl.Series], rows: pl.Series, comma_likely: bool) -> str:
    """One mark for the whole file, settled by any number that can be read only one way."""
    proof: dict[str, str] = {}
    doubt = None
    for column in columns:
        reads = {mark: column.str.contains(_pattern(mark)) for mark in ".,"}
        if 2 * (reads["."] | reads[","]).sum() <= column.count():
            continue
        for mark, other in (".,", ",."):
            if mark not in proof and (only := reads[mark] & ~reads[other]).any():
                proof[mark] = _cell(column, only, rows)
        either = column.str.contains(_EITHER)
        either = either if comma_likely else either & column.str.contains(",", literal=True)
        if doubt is None and either.any():
            doubt = _cell(column, either, rows)
    if len(proof) == 2:
        raise InputError(
            f"It mixes decimal marks: {proof['.']}, and {proof[',']}. Correct one of them, or "
            "pass --categorical if its column holds labels."
        )
    if doubt and not proof:
        raise InputError(
            f"The mark in a number may be a decimal mark or set off thousands: {doubt}. Pass "
            "--decimal , or --decimal . to name the decimal mark."
        )
    return next(iter(proof), ".")


def _numbers(numerals: pl.Series, decimal: str) -> pl.Series:
    valid = numerals.str.contains(_pattern(decimal))
    bare = numerals.str.replace_all(f"[^-+0-9eE{decimal}]", "").str.replace(",", ".")
    return pl.select(pl.when(valid).then(bare.cast(pl.Float64, strict=False))).to_series()


def _typed(column: pl.Series, numerals: pl.Series, rows: pl.Series, decimal: str) -> pl.Series:
    numbers = _numbers(numerals, decimal)
    stray = numerals.is_not_null() & numbers.is_null()
    if not stray.any() and numbers.count():
        return numbers.alias(column.name)
    truth = column.str.to_lowercase().replace_strict(_TRUTH, default=None, return_dtype=pl.Float64)
    if truth.count() == column.count():
        return truth
    advice = "or pass --drop or --categorical for the column."
    many_numbers = numbers.drop_nulls().n_unique() > max(5, column.filter(stray).n_unique())
    if numbers.count() >= stray.sum() > 0 or many_numbers:
        raise InputError(
            f"A column of numbers holds something else: {_cell(column, stray, rows)}. Correct "
            f"it, name it with --na if it marks a missing value, {advice}"
        )
    if 2 * column.str.contains(r"^\d{4}-\d\d-\d\d").sum() > column.count():
        return _times(column, rows)
    if 2 * column.str.contains(_CLOCK).sum() > column.count():
        return _durations(column, rows)
    if 2 * column.str.contains(_LOCAL_DATE).sum() > column.count():
        return _local_times(column, rows)
    # Numbers with units or in an unknown form would each become a category of their own.
    shaped = column.str.contains(r"^\W{0,3}\d[\d.,:' ]*\s*[^\d]{0,6}$")
    if 2 * shaped.sum() > column.count() and column.n_unique() > _MOST_CATEGORIES:
        raise InputError(
            f"A column seems to hold measurements that are not plain numbers: "
            f"{_cell(column, shaped & stray, rows)}. Write them as plain numbers, {advice}"
        )
    return column


def _times(column: pl.Series, rows: pl.Series) -> pl.Series:
    try:
        times = column.str.to_datetime(strict=False, time_zone="UTC")
    except pl.exceptions.PolarsError:
        times = column.clear(len(column))
    if (stray := column.is_not_null() & times.is_null()).any():
        raise InputError(
            f"A column of dates holds something else: {_cell(column, stray, rows)}. Correct it, "
            "or pass --drop or --categorical for the column."
        )
    return times.dt.replace_time_zone(None)


def _local_times(column: pl.Series, rows: pl.Series) -> pl.Series:
    """Dates in a local form, if only one reading fits the whole column."""
    tidy = column.str.replace_all(r"[./ ,-]+", " ")
    readings = [
        times
        for day in _DAY_FORMS
        for clock in ("", " %H:%M", " %H:%M:%S")
        if (times := tidy.str.to_datetime(day + clock, strict=False)).count() == column.count()
        # A year of two digits leaves its century, and its place, open.
        and (times.dt.year() >= 1000).all()
    ]
    if readings and all(times.equals(readings[0]) for times in readings):
        return readings[0]
    doubt = "either day first or month first" if readings else "in no one known form"
    raise InputError(
        f"The dates of a column are {doubt}: {_cell(column, column.is_not_null(), rows)}. "
        "Write them as 2024-12-31, or pass --drop or --categorical for the column."
    )


def _durations(column: pl.Series, rows: pl.Series) -> pl.Series:
    """Durations, and times of day as the time since midnight."""
    parts = column.str.extract_groups(_CLOCK).struct.unnest()
    stray = column.is_not_null() & parts["hours"].is_null()
    if not stray.any() and parts["seconds"].count():
        # Beside 1:02:10, 59:30 is as likely minutes and seconds as hours and minutes.
        stray = column.is_not_null() & parts["seconds"].is_null()
    if stray.any():
        # Ratios such as 1:20 and 1:160 only look like times.
        if column.n_unique() <= _MOST_CATEGORIES and not parts["seconds"].count():
            return column
        raise InputError(
            f"A column of times holds something else: {_cell(column, stray, rows)}. Write it as "
            "hours:minutes:seconds, or pass --na, --drop or --categorical."
        )
    days, hours, minutes, seconds = (
        parts[name].str.replace(",", ".").cast(pl.Float64)
        for name in ("days", "hours", "minutes", "seconds")
    )
    days, seconds = days.fill_null(0), seconds.fill_null(0)
    half = parts["half"].str.to_lowercase()
    hours = hours.zip_with(half.is_null(), hours % 12 + 12 * (half == "pm").cast(pl.Float64))
    sign = 1 - 2 * parts["minus"].is_not_null().cast(pl.Float64)
    total = 86_400 * days + sign * (3600 * hours + 60 * minutes + seconds)
    return (total * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")).alias(column.name)


def refuse_infinity(column: pl.Series, rows: pl.Series) -> None:
    if column.dtype.is_float() and (infinite := column.is_infinite()).any():
        raise InputError(
            f"A number is infinite: {_cell(column, infinite, rows)}. Correct it, or mark it as "
            "missing."
        )


def _cell(column: pl.Series, where: pl.Series, rows: pl.Series) -> str:
    at = next(iter(where.arg_true()), 0)
    return f"row {rows[at]} of {column.name} is {str(column[at])[:40]!r}"
