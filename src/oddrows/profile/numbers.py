"""Numbers as people write them: 1,234.5 and 1.234,5, (12) and 12-, $5 and 97%."""

import re
import unicodedata
from collections import Counter

import numpy as np
import polars as pl

from oddrows.profile.schema import Column, Style
from oddrows.profile.units import MAGNITUDE, unit_of
from oddrows.tables.cells import Texts

_CURRENCY = r"[A-Z]{0,2}[$¢-¥\u20a0-\u20bf]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN"
_MEASURE = r"%|‰|°[CF]?|元|円| ?[^\W\d][\w/.]{0,11}"
_WITH_UNIT = re.compile(
    rf"[-+(]? ?({_CURRENCY})? ?[-+(]?[\d.,' ]*\d-?\)?"
    rf"(?:[kKMB](?= ?(?:{_CURRENCY})))?(?:( ?(?:{_CURRENCY}|{_MEASURE}))\)?)?"
)
_AFFIXES = (
    rf"^(?P<sign>-?)(?P<before>{_CURRENCY})? ?(?P<digits>[-+]?[\d.,']*\d)(?P<after>(?:[^\d].*)?)$"
)
_TOUCHING = {*"gmshkKMB元円"}
"""The single letters that count as a unit without a space: 12A is a seat, not a current."""
_OTHER_NUMBERS = r"[-+\d.,]+[eE][-+]?\d+|[<>≤≥]=? ?[\d.,]+|-?[iI]nf(?:inity)?"
_LONGEST = 60
_LOOKALIKES = {"\u2212": "-", "\u2013": "-", "\u2019": "'"}


def looks_numeric(found: Texts) -> bool:
    """A quick test that every column of numbers passes, and most other columns fail."""
    sample = found.sample
    matches = sample.texts.cast(pl.Float64, strict=False).is_not_null().to_numpy()
    if not matches.all():
        matches = np.array([_is_numeric(text) for text in sample.texts.to_list()], bool)
    return sample.rows(matches) > sample.counts.sum() / 2


def _is_numeric(text: str) -> bool:
    return bool(_with_unit(text) or re.fullmatch(_OTHER_NUMBERS, text))


def _with_unit(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST or not (match := _WITH_UNIT.fullmatch(_plain(text))):
        return None
    after = match[2] or ""
    if not after[:1].isalpha() or after in _TOUCHING or is_currency(after):
        return match
    return match if (len(after) > 1 or match[1]) and unit_of(after, bool(match[1])) else None


def _plain(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).translate(str.maketrans(_LOOKALIKES))


def is_currency(text: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, text.strip()))


def has_known_unit(column: Column) -> bool:
    return bool(
        column.units or column.prefix or is_currency(column.suffix) or unit_of(column.suffix)
    )


def affixes_of(texts: pl.Series) -> pl.DataFrame:
    """Each text's currency ``before`` its ``digits``, and what comes ``after``; or nulls."""
    parts = _plain_series(texts).str.extract_groups(_AFFIXES).struct.unnest()
    digits = pl.col("sign") + pl.col("digits")
    return parts.select(pl.col("before").fill_null(""), digits.alias("digits"), "after")


def find_unit(found: Texts) -> tuple[str, str]:
    """What most cells have before and after their number, such as ("$", "") or ("", " kg")."""
    sample = found.sample
    # The sample depends on row order, so it may only settle what the whole column surely would.
    for texts, doubt in ((sample, 0.25), (found, 0.0)):
        affixes = _count_affixes(texts)
        unit, rows = _commonest_unit(affixes)
        share = rows / texts.rows(texts.present)
        if share <= 0.5 - doubt:
            break
        if not doubt or affixes[unit] > (0.5 + doubt) * texts.rows(texts.present):
            return unit
    return "", ""


def _count_affixes(found: Texts) -> Counter[tuple[str, str]]:
    # Digits tell nothing here, and without them few texts differ.
    forms = found.texts.str.head(_LONGEST + 1).str.replace(r"\d(?:[\d.,']*\d)?", "1")
    frame = pl.DataFrame({"form": forms, "rows": np.ascontiguousarray(found.counts)})
    affixes: Counter[tuple[str, str]] = Counter()
    for form, rows in frame.group_by("form").sum().iter_rows():
        if (match := _with_unit(form)) and match.lastindex:
            before, after = match[1] or "", match[2] or ""
            unit = unit_of(after, bool(before))
            affixes[before, "" if unit and unit.dimension == MAGNITUDE else after] += rows
    del affixes["", ""]
    return affixes


def _commonest_unit(affixes: Counter[tuple[str, str]]) -> tuple[tuple[str, str], int]:
    """Its commonest spelling, and the rows in it or in any that converts to it."""
    families: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for before, after in sorted(affixes):
        unit = unit_of(after)
        family = unit.dimension if unit else after.strip().removesuffix("s")
        families.setdefault((before.strip(), family), []).append((before, after))
    largest = max(
        families.values(), key=lambda each: sum(map(affixes.__getitem__, each)), default=[]
    )
    rows = sum(map(affixes.__getitem__, largest))
    return max(largest, key=affixes.__getitem__, default=("", "")), rows


def parse_in_units(texts: pl.Series, column: Column) -> np.ndarray:
    """Each text's value in the column's own unit, from that or from any other that it has."""
    unit = (column.prefix, column.suffix)
    values = parse_numbers(texts, column.style, unit)
    if column.units and len(rest := np.flatnonzero(np.isnan(values))):
        others = _plain_series(texts.gather(rest))
        if is_currency(column.suffix):
            others = others.str.strip_suffix(column.suffix.strip()).str.strip_chars()
        parts = others.str.extract_groups(r"^(.*?\d) ?([^\d\s.,)][^)]*)(\)?)$").struct.unnest()
        bare = parse_numbers((parts["1"] + parts["3"]).fill_null(""), column.style, unit)
        factors = parts["2"].replace_strict(column.units, default=None, return_dtype=pl.Float64)
        # As written, 1.1M is exactly 1100000.
        values[rest] = (factors * bare).round_sig_figs(14).to_numpy()
    return values


def parse_numbers(texts: pl.Series, style: Style, unit: tuple[str, str]) -> np.ndarray:
    """Each text's value; NaN or infinite where it is not a number in this style and unit."""
    simple = texts
    if style == "decimal-comma":
        simple = texts.str.replace(".", "!", literal=True).str.replace(",", ".", literal=True)
    values = simple.cast(pl.Float64, strict=False).to_numpy(writable=True)
    rest = np.flatnonzero(np.isnan(values))
    if len(rest) and (others := texts.gather(rest)).str.contains(r"\d").any():
        values[rest] = _parse_decorated(_plain_series(others), style, unit)
    return values


def _plain_series(texts: pl.Series) -> pl.Series:
    if texts.str.len_bytes().sum() == texts.str.len_chars().sum():
        return texts
    return texts.str.normalize("NFKC").str.replace_many(_LOOKALIKES)


def _parse_decorated(texts: pl.Series, style: Style, unit: tuple[str, str]) -> np.ndarray:
    mark, groups = (",", ". '") if style == "decimal-comma" else (".", ", '")
    before, after = (part.strip() for part in unit)
    suffixes = [after, after.removesuffix("s") or after]  # 2 days, but 1 day.
    head = f"(?:{pl.escape_regex(before)} ?)?"
    tail = f"(?: ?(?:{'|'.join(map(pl.escape_regex, suffixes))}))?"
    grouped = rf"[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|[1-9]\d?(?:[{groups}]\d\d)+[{groups}]\d{{3}}"
    digits = rf"(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)".replace(r"\d", "[0-9]")
    forms = [
        f"(?:[-+] ?)?{head}{digits}{tail}",
        f"{head}(?:[-+]{digits}|{digits}-){tail}",
        rf"\({head}{digits}{tail}\)|{head}\({digits}\){tail}",
    ]
    dropped = dict.fromkeys(filter(None, [before, *suffixes, *groups, *"+-()"]), "") | {mark: "."}
    text = pl.first()
    size = text.str.replace_many(dropped, leftmost=True).cast(pl.Float64, strict=False)
    signed = pl.when(text.str.contains("[-(]")).then(-size).otherwise(size)
    value = pl.when(text.str.contains(f"^(?:{'|'.join(forms)})$")).then(signed)
    return texts.to_frame().select(value).to_series().to_numpy()
