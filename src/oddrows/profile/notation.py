"""Writing a number or date the way its column does, as a suggestion must."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import product
from typing import cast

import numpy as np
import polars as pl

from oddrows.profile import dates
from oddrows.profile.durations import write_duration
from oddrows.profile.measures import read_measures
from oddrows.profile.schema import DURATIONS, Column
from oddrows.profile.units import MAGNITUDES
from oddrows.tables.cells import as_text, distinct, is_categorical

Notation = Callable[[float], str]

_EXAMPLES = 100
_EPOCH = datetime(1970, 1, 1)


def write_like(column: Column, value: float, cells: pl.Series) -> str:
    """``value`` as one of the column's ``cells``. For many values, keep ``notation_of``."""
    return notation_of(column, cells)(value)


def notation_of(column: Column, cells: pl.Series) -> Notation:
    """The function that writes a value as most of ``cells`` are written, and NaN as ""."""
    examples = _examples(column, cells)
    if column.kind == "date":
        write = _date_notation(column, examples)
    elif column.style in DURATIONS:
        write = _duration_notation(examples)
    else:
        write = _number_notation(column, examples)
    return lambda value: write(float(value)) if np.isfinite(value) else ""


def _examples(column: Column, cells: pl.Series) -> list[tuple[str, float, int]]:
    """Some readable cells, chosen by content: the text, its value and the rows that have it."""
    cells = cells.alias("").drop_nulls()
    if not is_categorical(cells) and (different := cast(int, cells.approx_n_unique())) > 2_000:
        cells = cells.filter(cells.hash() < 2**64 // different * 1_000)
    found = distinct(cells)
    first = np.zeros(len(found.counts), np.int64)
    first[found.of_row] = np.arange(len(cells))
    # The heaviest first, and among equals an order that does not favour small values.
    chosen = np.lexsort((found.texts.hash().to_numpy(), -found.counts))[:_EXAMPLES]
    some = cells.gather(first[chosen])
    values = read_measures(some, column).values
    texts = as_text(some).str.strip_chars()
    triples = zip(texts.to_list(), values.tolist(), found.counts[chosen].tolist(), strict=True)
    return [triple for triple in triples if not np.isnan(triple[1])]


def _best(candidates: list[Notation], examples: list[tuple[str, float, int]]) -> Notation:
    """The first of those that reproduce most rows."""
    return max(
        candidates,
        key=lambda write: sum(rows for text, value, rows in examples if write(value) == text),
    )


def _number_notation(column: Column, examples: list[tuple[str, float, int]]) -> Notation:
    mark = "," if column.style == "decimal-comma" else "."
    places: Counter[int] = Counter()
    groups = {""}
    for text, _, rows in examples:
        decimals = re.search(rf"[{mark}](\d+)", text)
        places[len(decimals[1]) if decimals else 0] += rows
        groups.update(re.findall(rf"\d([^\w{mark}])\d{{3}}(?!\d)", text))
    most = max(places, default=6)
    usual = max(sorted(places), key=places.__getitem__, default=0)
    fixed = [(usual, usual)] if usual else []
    widths = [(0, most), *fixed, (min(1, most), most), (min(2, most), most)]
    negatives = ["-{}{}{}"]
    if any(value < 0 for _, value, _ in examples):
        negatives += ["({}{}{})", "{}-{}{}", "{}{}-{}", "\u2212{}{}{}"]

    def writer(group: str, width: tuple[int, int], negative: str) -> Notation:
        def write(value: float) -> str:
            # Past 12 digits, a computed value shows only its rounding errors.
            size = np.format_float_positional(
                float(f"{abs(value):.{max(12, min(most, 17))}g}") if value % 1 else abs(value),
                width[1],
                trim="-",
            )
            whole, _, decimals = size.partition(".")
            decimals = decimals.ljust(width[0], "0")
            digits = f"{int(whole):,}".replace(",", group) + (mark + decimals if decimals else "")
            form = negative if value < 0 and float(size) else "{}{}{}"
            return form.format(column.prefix, digits, column.suffix)

        return write

    plain = [writer(*each) for each in product(sorted(groups), widths, negatives)]
    return _best([*plain, *_with_magnitudes(column, examples, plain)], examples)


def _with_magnitudes(
    column: Column, examples: list[tuple[str, float, int]], plain: list[Notation]
) -> list[Notation]:
    """Each notation with the largest of the column's K, M and B that fits."""
    if column.units != MAGNITUDES or column.suffix:
        return []
    endings = sorted({end for text, _, _ in examples for end in re.findall(r" ?[A-Za-z]+$", text)})
    known = {MAGNITUDES[end.strip()]: end for end in endings if end.strip() in MAGNITUDES}

    def write(value: float, digits: Notation) -> str:
        factor = max((each for each in known if each <= abs(value)), default=1)
        return digits(value / factor) + known.get(factor, "")

    return [partial(write, digits=digits) for digits in plain]


def _duration_notation(examples: list[tuple[str, float, int]]) -> Notation:
    texts = [text for text, _, _ in examples]
    decimals = max(
        (len(digits) for text in texts for digits in re.findall(r"\.(\d+)", text)), default=0
    )
    halves = sorted({half for text in texts for half in re.findall(r"(?i) ?[ap]\.?m\.?$", text)})

    def writer(form: str, width: int, half: str) -> Notation:
        def write(seconds: float) -> str:
            letter = "ap"[int(seconds // 43_200 % 2)]
            ending = re.sub("(?i)[ap]", letter.upper() if half.isupper() else letter, half)
            if half:
                seconds = (seconds - 3_600) % 43_200 + 3_600
            if form == "H:MM":
                return write_duration(seconds / 60, 2, width) + ending
            parts = 2 if form == "M:SS" and seconds < 3_600 else 3
            return write_duration(seconds, parts, width, decimals) + ending

        return write

    forms = product(("H:MM:SS", "H:MM", "M:SS"), (1, 2), ["", *halves])
    return _best([writer(*form) for form in forms], examples)


def _date_notation(column: Column, examples: list[tuple[str, float, int]]) -> Notation:
    if ticks := dates.TICKS_PER_DAY.get(column.style):
        places = max((len(text.partition(".")[2]) for text, _, _ in examples), default=0)
        return lambda days: f"{days * ticks:.{min(places, 6)}f}"
    forms = {form for text, _, _ in examples[:12] for form in _templates(column, text)}
    plain = "{year:04}-{month:02}-{day:02}"
    forms = forms or {(f"{plain} {{hour:02}}:{{minute:02}}:{{second:02}}", 0)}
    return _best([_date_writer(*form) for form in sorted(forms)], examples)


def _date_writer(template: str, offset: int) -> Notation:
    def write(days: float) -> str:
        try:
            seconds = round(days * dates.SECONDS_PER_DAY, 6 if "fraction" in template else 0)
            moment = _EPOCH + timedelta(seconds=seconds + offset)
        except OverflowError:
            return ""
        month = dates.MONTH_NAMES[moment.month - 1]
        return template.format(
            **{part: getattr(moment, part) for part in ("year", "month", "day")},
            **{part: getattr(moment, part) for part in ("hour", "minute", "second")},
            short_year=moment.year % 100,
            name=month.title(),
            upper=month.upper(),
            lower=month,
            weekday=("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")[moment.weekday()],
            hour12=(moment.hour - 1) % 12 + 1,
            half="ap"[moment.hour // 12],
            HALF="AP"[moment.hour // 12],
            fraction=f"{moment.microsecond:06}000",
        )

    return write


def _templates(column: Column, text: str) -> Iterator[tuple[str, int]]:
    """Format strings that may have given ``text``, each with its zone's offset in seconds."""
    if "{" in text or "}" in text or not (parts := dates.parts_of(text, column.style)):
        return
    spans, offset = parts
    for day_width, hour_width in product(("02", ""), repeat=2):
        template = text
        for part, (start, end) in sorted(spans.items(), key=lambda item: item[1], reverse=True):
            own = text[start:end]
            if part == "year":
                field = "year:04" if len(own) == 4 else "short_year:02"
            elif part == "month" and own.isalpha():
                case = "upper" if own.isupper() else "lower" if own.islower() else "name"
                field = f"{case}:.3" if len(own) == 3 else case
            elif part == "hour":
                field = f"{'hour12' if 'half' in spans else 'hour'}:{hour_width}"
            else:
                field = {
                    "month": f"month:{day_width}",
                    "day": f"day:{day_width}",
                    "half": "HALF" if own.isupper() else "half",
                    "fraction": f"fraction:.{len(own)}",
                    "weekday": "weekday",
                }.get(part, f"{part}:02")
            template = f"{template[:start]}{{{field}}}{template[end:]}"
        yield template, offset
