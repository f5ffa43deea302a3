"""Telling codes from numbers, and identifiers and free text from categories."""

import numpy as np

from oddrows.tables.cells import Texts

IDENTIFIER, FREE_TEXT = "identifier", "free text"

_E_CODE = r"^\d{1,3}E\d{1,2}$"


def why_never_repeated(found: Texts) -> str:
    """Text that mostly occurs once has no usual value to differ from."""
    rows = found.rows(found.present)
    if 2 * len(found.texts) <= rows:
        return ""
    texts = found.texts.filter(found.present)
    different = texts.hash().n_unique()
    if not (2 * different > rows >= 20 or different == rows >= 5):
        return ""
    # Typos swell the number of values. The commonest may be a mere placeholder among ids.
    counts = found.counts[found.present]
    if 2.5 * (counts.sum(where=counts >= 3) - counts.max()) >= rows - counts.max() > 0:
        return ""
    spaces = texts.str.count_matches(" ", literal=True).to_numpy()
    return FREE_TEXT if np.average(spaces, weights=found.counts[found.present]) >= 1 else IDENTIFIER


def is_written_as_codes(found: Texts) -> bool:
    """Nobody pads a quantity to 01234, or writes +4412345678 or 5E1 for one."""
    if found.sample.texts.str.contains("E", literal=True).any() and share_of(found, _E_CODE) > 0.5:
        return True
    is_padded = found.texts.str.contains(r"^(?:0[0-9]+|\+[0-9][0-9 ]{8,})$")
    padded = found.rows(is_padded.to_numpy())
    if padded < 2 or padded <= 0.01 * found.rows(found.present):
        return False
    # Padding makes codes equally long, and hardly two 043 for 403 are alike.
    lengths = found.texts.str.len_bytes().to_numpy()
    is_usual = lengths == np.bincount(lengths, found.counts * found.present).argmax()
    starts = found.texts.filter(is_usual & found.present).str.head(1).unique()
    is_even = found.rows(is_usual & found.present) >= 0.9 * found.rows(found.present)
    return (
        (is_even and "1" in starts)
        or padded > 0.05 * found.rows(found.present)
        or padded >= 2 * is_padded.sum()
    )


def share_of(found: Texts, pattern: str) -> float:
    return found.rows(found.texts.str.contains(pattern).to_numpy()) / found.rows(found.present)
