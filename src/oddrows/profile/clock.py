"""Times of day, and the zones that they are in."""

import re

# Where an abbreviation has several meanings (CST, IST, BST), the one that exports most often
# have. A wrong choice moves every time of the column alike.
_ZONE_HOURS = {
    **dict.fromkeys(("z", "ut", "utc", "gmt", "wet"), 0),
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "et": -5,
    "ct": -6,
    "mt": -7,
    "pt": -8,
    "akst": -9,
    "akdt": -8,
    "hst": -10,
    "ast": -4,
    "adt": -3,
    "nst": -3.5,
    "ndt": -2.5,
    "brt": -3,
    "art": -3,
    "bst": 1,
    "west": 1,
    "cet": 1,
    "cest": 2,
    "mez": 1,
    "mesz": 2,
    "eet": 2,
    "eest": 3,
    "wat": 1,
    "cat": 2,
    "sast": 2,
    "eat": 3,
    "msk": 3,
    "gst": 4,
    "pkt": 5,
    "ist": 5.5,
    "ict": 7,
    "wib": 7,
    "sgt": 8,
    "hkt": 8,
    "pht": 8,
    "awst": 8,
    "jst": 9,
    "kst": 9,
    "acst": 9.5,
    "acdt": 10.5,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
}
TIME_OF_DAY = re.compile(
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>[a-z]{1,4})? ?(?P<offset>[-+]\d\d:?(?:\d\d)?)?"
    r"(?: [a-z]{3,4}| ?\([a-z ]+\)|\[[a-z_/]+\])?$"
)


def seconds_of(text: str) -> float | None:
    """A time of day as seconds since midnight, in UTC if it names a zone or an offset."""
    if not (match := TIME_OF_DAY.match(text.lower())) or (offset := offset_of(match)) is None:
        return None
    hour, half = int(match["hour"]), match["half"]
    if hour > (12 if half else 23):
        return None
    hours = hour % 12 + 12 * (half == "p") if half else hour
    seconds = float(f"{match['second'] or 0}.{match['fraction'] or 0}")
    return (hours * 60 + int(match["minute"])) * 60 + seconds - offset


def offset_of(match: re.Match[str]) -> int | None:
    """The seconds by which a time is ahead of UTC; None for a word that is no zone."""
    if (hours := _ZONE_HOURS.get(match["zone"] or "z")) is None:
        return None
    if not (offset := (match["offset"] or "").replace(":", "")):
        return round(hours * 3600)
    return (int(offset[1:3]) * 60 + int(offset[3:] or 0)) * (-60 if offset[0] == "-" else 60)
