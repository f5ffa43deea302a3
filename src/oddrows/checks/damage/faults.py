"""The marks that each kind of damage leaves, and how to undo it."""

import html
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

_CONTINUATION = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"  # noqa: RUF001
_MOJIBAKE = f"[ÂÃÄÅÎÏÐÑ×ØÙ]{_CONTINUATION}|[á-ï]{_CONTINUATION}{{2}}|ð{_CONTINUATION}{{3}}"  # noqa: RUF001
_INVISIBLE = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff]"
_JOINERS = "[\u200c-\u200f\u202a-\u202e\u2066-\u2069]"
"""Needed in Arabic, Hebrew, Indic scripts and emoji, so they are damage only in Latin text."""
_LATIN = "[\x00-\u024f]"
_CYRILLIC, _LOOKALIKES = "аеорсухіАВЕКМНОРСТХ", "aeopcyxiABEKMHOPCTX"  # noqa: RUF001
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"


@dataclass(frozen=True)
class Fault:
    kind: str
    pattern: str
    description: str
    """What a cell has, after "has" or "have"."""
    cause: str
    probability: float
    repair: Callable[[str], str | None] = lambda _: None
    most_share: float = 1.0
    """Of a column's values. Where more have the mark, it is how the column is written."""
    in_codes_only: bool = False


def _decoded_again(text: str) -> str | None:
    """Undo UTF-8 that was read as Windows-1252 or Latin-1, up to three times over."""

    def decoded(match: re.Match[str]) -> str:
        raw = b"".join(c.encode("latin-1" if c <= "\xff" else "cp1252") for c in match[0])
        with suppress(UnicodeDecodeError):
            return raw.decode()
        return match[0]

    repaired = text
    for _ in range(3):
        repaired = re.sub(f"[Â-ß]{_CONTINUATION}|{_MOJIBAKE}", decoded, repaired)
    return repaired if repaired != text else None


def _visible(text: str) -> str:
    return re.sub(f"{_INVISIBLE}|{_JOINERS}", "", text).replace("\xa0", " ").strip()


FAULTS = {
    "replacement character": Fault(
        "broken encoding",
        "\ufffd",
        "the replacement character U+FFFD",
        "A program put it for bytes that it could not decode, and the letter is lost.",
        0.98,
    ),
    "mojibake": Fault(
        "broken encoding",
        _MOJIBAKE,
        "two or three odd characters for one letter",
        "Text in UTF-8 was read as Windows-1252.",
        0.97,
        _decoded_again,
    ),
    "stray mark": Fault(
        "broken encoding",
        "[ -~][\u0316-\u0322\u0329-\u032c\u0332-\u036f]",
        "a combining mark that ordinary spelling does not use",
        "An accented letter was probably decoded with the wrong encoding.",
        0.8,
        most_share=0.2,
    ),
    "stray symbol": Fault(
        "broken encoding",
        "[\xc0-\u024f\u0400-\u04ff][©±¤¦§¨¬¯¶¸¼½¾¢¥‡†]|[A-Za-z][\u0400-\u04ff]_",  # noqa: RUF001
        "a foreign letter and a symbol inside a word",
        "An accented letter was probably decoded with the wrong encoding.",
        0.9,
        most_share=0.5,
    ),
    "entity": Fault(
        "broken encoding",
        r"^[^<]*&(?:amp|quot|apos|nbsp|[a-zA-Z](?:acute|grave|uml|tilde)|#\d+|#x[\da-fA-F]+);[^<]*$",
        "an HTML entity",
        "The text was escaped for a web page.",
        0.8,
        html.unescape,
    ),
    "apostrophe": Fault(
        "broken encoding",
        r"\pL(?:''|\\')[A-Za-z]",
        "an apostrophe that is doubled or has a backslash",
        "The text was escaped for a database.",
        0.8,
        lambda text: re.sub(r"''|\\'", "'", text),
    ),
    "invisible": Fault(
        "invisible character",
        f"{_INVISIBLE}|^{_LATIN}*(?:{_JOINERS}{_LATIN}*)+$|^\xa0+\\S|\\S\xa0+$",
        "an invisible character",
        "A search or a join will not match the text that it shows.",
        0.95,
        _visible,
        most_share=0.9,
    ),
    "no-break space": Fault(
        "invisible character",
        "[A-Za-z]\xa0[A-Za-z]",
        "a no-break space between words",
        "A search or a join will not match the text that it shows.",
        0.7,
        _visible,
        most_share=0.1,
    ),
    "lookalike": Fault(
        "invisible character",
        f"^[\x00-\u024f{_CYRILLIC}]*(?:[A-Za-z][{_CYRILLIC}]|[{_CYRILLIC}][A-Za-z])[\x00-\u024f{_CYRILLIC}]*$",
        "a Cyrillic letter that looks like a Latin one",
        "A search or a join will not match the text that it shows.",
        0.95,
        lambda text: text.translate(str.maketrans(_CYRILLIC, _LOOKALIKES)),
    ),
    "formula error": Fault(
        "damaged by a spreadsheet",
        r"^#(?:REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|#{3,})$",
        "a spreadsheet's error code",
        "A formula failed, or the column was too narrow to show the value.",
        0.98,
    ),
    "exponent": Fault(
        "damaged by a spreadsheet",
        r"^\d(?:[.,]\d+)?[eE]\+\d{2,3}$",
        "a number in scientific notation",
        "A spreadsheet took the code for a number, and its last digits are lost.",
        0.98,
        in_codes_only=True,
    ),
    "date": Fault(
        "damaged by a spreadsheet",
        rf"^(?:\d\d?-{_MONTH}|{_MONTH}-\d\d)$",
        "a day and a month",
        "A spreadsheet took a code such as SEPT2 or 3-12 for a date.",
        0.9,
        most_share=0.2,
        in_codes_only=True,
    ),
    "rounded": Fault(
        "damaged by a spreadsheet",
        r"^[1-9]\d{14}0{3,}$",
        "only zeros after the fifteenth digit",
        "A spreadsheet keeps fifteen digits of a number.",
        0.9,
        in_codes_only=True,
    ),
}
