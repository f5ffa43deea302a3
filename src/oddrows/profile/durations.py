"""Durations and times of day, as seconds: 0:30:37, 7:10 a.m., 1 day 2:03:04, 1h 30m, PT90M."""

import numpy as np
import polars as pl

from oddrows.profile.codes import share_of
from oddrows.profile.schema import Style
from oddrows.tables.cells import Texts

_AMOUNT = r"[0-9]+(?:\.[0-9]+)?"
_WITH_COLONS = (
    r"(?i)^(?P<sign>-)?(?:(?P<days>[0-9]+) ?d(?:ays?)?,? )?(?P<first>[0-9]{1,5}):"
    r"(?P<second>[0-5][0-9])(?::(?P<third>[0-5][0-9]))?(?:[.,](?P<fraction>[0-9]+))?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?$"
)
_WORDS = {
    "d(?:ays?)?": 86_400,
    "h(?:ours?|rs?)?": 3_600,
    "m(?:inutes?|ins?)?": 60,
    "s(?:econds?|ecs?)?": 1,
}
_PARTS = [f"(?:T?({_AMOUNT}) ?{word},? ?)?" for word in _WORDS]
_WITH_WORDS = f"(?i)^P?{''.join(_PARTS)}$"
_PERHAPS = r"[0-9]:[0-9]|^PT?[0-9]|^[0-9]+ ?[dhmDHM][a-z]*,? ?[0-9]+ ?[hmsHMS]"


def find_duration_style(found: Texts) -> Style:
    """Whether 12:34 starts with hours or with minutes; "" if these are no durations."""
    sample = found.sample
    if 4 * sample.rows(sample.texts.str.contains(_PERHAPS).to_numpy()) <= sample.counts.sum():
        return ""
    if 2 * sample.rows(np.isfinite(parse_durations(sample.texts, "hours"))) <= sample.counts.sum():
        return ""

    if share_of(found, r"^-?\d+:\d\d(?:[.,]\d+)?$") < 0.1:
        return "hours"
    # Race times run from 59:30 to 1:02:10, and no clock shows 45:10 or 3:25.4.
    is_minutes = share_of(found, r"^(?:2[5-9]|[3-5]\d):\d\d$|^\d+:\d\d[.,]\d") > 0.05
    return "minutes" if is_minutes else "hours"


def parse_durations(texts: pl.Series, style: Style) -> np.ndarray:
    """Each text's seconds, or NaN."""

    def number(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Float64)

    first, half = number("first"), pl.col("half").str.to_lowercase()
    hours = (
        pl.when(half.is_null())
        .then(first)
        .when(first <= 12)
        .then(first % 12 + 12 * (half == "p").cast(pl.Float64))
    )
    is_short = pl.col("third").is_null() & half.is_null() & (style == "minutes")
    seconds = (
        (hours * 60 + number("second")) * pl.when(is_short).then(1).otherwise(60)
        + number("third").fill_null(0)
        + ("0." + pl.col("fraction")).cast(pl.Float64).fill_null(0)
        + number("days").fill_null(0) * 86_400
    )
    signed = pl.when(pl.col("sign").is_null()).then(seconds).otherwise(-seconds)
    parts = texts.str.extract_groups(_WITH_COLONS).struct.unnest()
    values = parts.select(signed).to_series().to_numpy(writable=True)
    if len(rest := np.flatnonzero(np.isnan(values))):
        words = texts.gather(rest).str.extract_groups(_WITH_WORDS).struct.unnest()
        amounts = words.cast(pl.Float64).to_numpy()
        total = np.nan_to_num(amounts) @ np.array(list(_WORDS.values()), float)
        values[rest] = np.where(np.isnan(amounts).all(axis=1), np.nan, total)
    return values


def write_duration(seconds: float, parts: int = 3, width: int = 1, decimals: int = 0) -> str:
    """As H:MM:SS, or with two ``parts`` as M:SS; the first part padded to ``width``."""
    whole, _, fraction = f"{abs(seconds):.{decimals}f}".partition(".")
    minutes, second = divmod(int(whole), 60)
    head = f"{minutes // 60:0{width}}:{minutes % 60:02}" if parts == 3 else f"{minutes:0{width}}"
    return f"{'-' if seconds < 0 else ''}{head}:{second:02}{'.' if fraction else ''}{fraction}"
