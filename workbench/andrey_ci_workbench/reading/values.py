"""Columns of text as numbers, times or categories."""

from collections.abc import Collection

import polars as pl

from andrey_core import InputError

MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>", "NaT", "*", "?")
# Among words, these may be categories.
_MISSING_NUMBER = ("None", "na", ".", "\\N")
_TRUTH = {"true": 1.0, "false": 0.0}
_UNIT = r"^[$€£¥]\s*|\s*[%$€£¥]$"
_NUMERAL = r"^[-+]?[\d.,' \u00a0\u202f]*\d[.,]?([eE][-+]?\d+)?$"
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_LOCAL_DATE = r"^\d{1,4}[./ -](\d{1,2}|[A-Za-z]{3,9})[./ -]\d{2,4}\b|^[A-Za-z]{3,9} \d{1,2}, \d{4}"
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
    missing: Collection[str],
    comma_likely: bool,
) -> list[pl.Series]:
    """The columns of `text`, typed. Messages quote their names as given, and `rows`."""
    marks = [*MISSING, *missing]
    text = text.select(pl.when(~pl.all().is_in(marks)).then(pl.all()))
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
        if column.name in categorical:
            found.append(column)
        elif column.name in done and decimal != ",":
            found.append(done[column.name])
        else:
            found.append(_typed(column, _numerals(column), rows, decimal or "."))
    return found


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


def _typed(column: pl.Series, numerals: pl.Series, rows: pl.Series, decimal: str) -> pl.Series:
    valid = numerals.str.contains(_pattern(decimal))
    bare = numerals.str.replace_all(f"[^-+0-9eE{decimal}]", "").str.replace(",", ".")
    numbers = pl.select(pl.when(valid).then(bare.cast(pl.Float64, strict=False))).to_series()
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
    if 2 * column.str.contains(_LOCAL_DATE).sum() > column.count():
        return _local_times(column, rows)
    # Numbers with units or in an unknown form would each become a category of their own.
    shaped = column.str.contains(r"^\W{0,3}\d[\d.,:' ]*\s*[^\d]{0,6}$")
    if 2 * shaped.sum() > column.count() and column.n_unique() > 20:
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


def refuse_infinity(column: pl.Series, rows: pl.Series) -> None:
    if column.dtype.is_float() and (infinite := column.is_infinite()).any():
        raise InputError(
            f"A number is infinite: {_cell(column, infinite, rows)}. Correct it, or mark it as "
            "missing."
        )


def _cell(column: pl.Series, where: pl.Series, rows: pl.Series) -> str:
    at = next(iter(where.arg_true()), 0)
    return f"row {rows[at]} of {column.name} is {str(column[at])[:40]!r}"
