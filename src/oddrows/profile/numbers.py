"""Numbers as people write them: 1,234.5 and 1.234,5, (12) and 12-, $5 and 97%."""

import re
import unicodedata
from collections import Counter

import numpy as np
import polars as pl

from oddrows.profile.schema import Style
from oddrows.profile.spelling import Spelling, compare_readings
from oddrows.tables.cells import Texts

_CURRENCY = r"[A-Z]{0,2}[$¢-¥\u20a0-\u20bf]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN"
# Other letters count as a unit only after a space: 12A is more likely a seat than a current.
_MEASURE = r"%|‰|°[CF]?|[kmμ]?g|[kcm]?m|m?s|min|h|ml|lbs?|[kKMGT]B|元|円| [^\W\d][\w/.]{0,11}"
_WITH_UNIT = re.compile(
    rf"[-+(]? ?({_CURRENCY})? ?[-+(]?[\d.,' ]*\d-?\)?(?:( ?(?:{_CURRENCY}|{_MEASURE}))\)?)?"
)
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
    return len(text) <= _LONGEST and bool(
        _WITH_UNIT.fullmatch(_plain(text)) or re.fullmatch(r"[-+\d.,]+[eE][-+]?\d+", text)
    )


def _plain(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).translate(str.maketrans(_LOOKALIKES))


def find_unit(found: Texts) -> tuple[str, str]:
    """What most cells have before and after their number, such as ("$", "") or ("", " kg")."""
    units: Counter[tuple[str, str]] = Counter()
    for text, count in zip(found.sample.texts.to_list(), found.sample.counts.tolist(), strict=True):
        if len(text) > _LONGEST or (text[0].isdigit() and text[-1].isdigit()):
            continue
        if (match := _WITH_UNIT.fullmatch(_plain(text))) and match.lastindex:
            units[match[1] or "", match[2] or ""] += count
    if not units:
        return "", ""
    before, after = max(sorted(units), key=units.__getitem__)
    marked = _plain_series(found.texts).str.contains((before or after).strip(), literal=True)
    is_usual = found.rows(marked.to_numpy()) > found.rows(found.present) / 2
    return (before, after) if is_usual else ("", "")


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


def find_decimal_mark(found: Texts, unit: tuple[str, str]) -> Spelling:
    """Whether the column's decimal mark is the point or the comma, as far as its cells tell."""
    if not found.texts.str.contains("[.,]").any():
        return Spelling("")
    # Most columns leave no doubt, and need not be read twice.
    telling = re.compile(r"-?\d+\.(\d\d?|\d{4,})|-?0\.\d+").fullmatch
    sample = found.sample
    for_point = np.array([bool(telling(text)) for text in sample.texts.to_list()], bool)
    if sample.rows(for_point) > 0.7 * sample.counts.sum():
        return Spelling("decimal-point", is_shown=True)

    point = parse_numbers(found.texts, "decimal-point", unit)
    comma = parse_numbers(found.texts, "decimal-comma", unit)
    shown, unclear = compare_readings(found, {"decimal-point": point, "decimal-comma": comma})
    if shown or not unclear.any():
        return shown or Spelling("decimal-point")
    return _settle_three_digits(found, unclear, point, comma)


def _settle_three_digits(
    found: Texts, unclear: np.ndarray, point: np.ndarray, comma: np.ndarray
) -> Spelling:
    """Decide on a column in which three digits follow every mark, as in 1,234."""
    example = str(found.texts.filter(unclear).min())
    bare = point[point == comma]
    share = found.rows(unclear) / found.rows(found.present)
    # If all cells have the mark, the readings differ only in scale; if few do, hardly at all.
    if not 0.02 < share < 0.98 or not len(bare):
        return Spelling("decimal-point", unclear=example)
    groups: Style = "decimal-point" if "," in example else "decimal-comma"
    decimals: Style = "decimal-comma" if "," in example else "decimal-point"
    if np.abs(bare).max() >= 1000:
        return Spelling(decimals, unclear=example)
    # A program that wrote 850 for 850.000 would have written 1.23 for 1.230.
    if (np.maximum(np.abs(point), np.abs(comma))[unclear] % 10 == 0).any():
        return Spelling(groups, unclear=example)
    is_plain_decimal = decimals == "decimal-point" and unclear.sum() < 10
    return Spelling(decimals, unclear=example, is_open=not is_plain_decimal)
