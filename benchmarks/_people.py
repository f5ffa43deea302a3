"""A generated customer list, with copies of some customers and members of their households."""

import numpy as np
import polars as pl

_SYLLABLES = [
    start + vowel + end
    for start in ("b", "br", "ch", "d", "f", "g", "h", "k", "l", "m", "n", "p", "r", "s", "t", "w")
    for vowel in "aeiou"
    for end in ("", "n", "l", "rt")
]


def _words(random, rows, count, syllables):
    """Some of ``count`` made-up words, a few of them common."""
    parts = [pl.Series(_SYLLABLES)[random.integers(0, 320, count)] for _ in range(syllables)]
    words = sum(parts[1:], parts[0]).str.to_titlecase()
    return words[(random.random(rows) ** 2 * count).astype(int)]


def _digits(random, rows, width):
    return pl.Series(random.integers(0, 10**width, rows)).cast(pl.String).str.zfill(width)


def _personal(random, rows):
    return {
        "first": _words(random, rows, 600, 2),
        "born": pl.Series(random.integers(-12_000, 12_000, rows), dtype=pl.Int32).cast(pl.Date),
        "email": _words(random, rows, rows, 2).str.to_lowercase()
        + _digits(random, rows, 4)
        + "@example.org",
    }


def _mistyped(random, texts, share):
    at = (random.random(len(texts)) * texts.str.len_chars().to_numpy()).astype(int)
    text, is_hit = pl.col("text"), pl.lit(pl.Series(random.random(len(texts)) < share))
    dropped = text.str.slice(0, pl.Series(at)) + text.str.slice(pl.Series(at + 1))
    return texts.to_frame("text").select(pl.when(is_hit).then(dropped).otherwise(text)).to_series()


def people(rows, copies=0.0, relatives=0.0, seed=0):
    """The table, shuffled, and each row's person. A copy has a new id, typos and gaps."""
    random = np.random.default_rng(seed)
    first = rows - int(copies * rows) - int(relatives * rows)
    town = _words(random, first, 20 + rows // 200, 3)
    street = _words(random, first, 50 + rows // 50, 2)
    frame = pl.DataFrame(
        {
            **_personal(random, first),
            "last": _words(random, first, 1000 + rows // 20, 3),
            "address": pl.Series(random.integers(1, 300, first)).cast(pl.String)
            + " "
            + street
            + " Road",
            "town": town,
            "phone": "555-" + _digits(random, first, 3) + "-" + _digits(random, first, 4),
            "person": np.arange(first),
        }
    )
    family = frame[random.integers(0, first, int(relatives * rows))]
    family = family.with_columns(
        **_personal(random, len(family)), person=first + np.arange(len(family))
    )
    again = frame[random.integers(0, first, int(copies * rows))]
    again = again.with_columns(
        *(
            _mistyped(random, again[name], 0.25).alias(name)
            for name in ("first", "last", "address")
        ),
        phone=again["phone"].set(pl.Series(random.random(len(again)) < 0.2), None),
    )
    frame = pl.concat([part for part in (frame, family, again) if len(part)])[
        random.permutation(rows)
    ]
    ids = "C" + pl.Series(np.arange(rows) + 10_000_000).cast(pl.String)
    return frame.drop("person").insert_column(0, ids.alias("id")), frame["person"].to_numpy()
