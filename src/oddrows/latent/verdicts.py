"""A detector's verdict on each new row, with its reason."""

import numpy as np
import polars as pl

from oddrows.latent.arrays import blocks, one_blas_thread
from oddrows.latent.detector import Detector
from oddrows.latent.reasons import describe_cell, responsible
from oddrows.tables.schema import Encoded
from oddrows.tables.table import Table

_KNOWN = "Like the known outliers"
_NOVEL = "Unlike any normal row"

_Part = tuple[list[int], str]
"""The columns that one part of the detector holds responsible, and its sentence."""


def verdicts(
    detector: Detector, table: Table, encoded: Encoded, n_jobs: int | None = None
) -> pl.DataFrame:
    """Per row: ``row`` (from 1), ``score``, ``flagged``, ``columns``, ``reason``, ``novelty``."""

    def novelty_and_worst(features: np.ndarray) -> np.ndarray:
        contributions = detector.novelty.contributions(features)
        return np.column_stack([contributions.sum(axis=1), contributions.argmax(axis=1)])

    scores = detector.classifier.scores(encoded.values, n_jobs=n_jobs)
    novelty, worst = detector.novelty.features.apply(
        novelty_and_worst, encoded.values, n_jobs=n_jobs
    ).T
    parts: dict[int, list[_Part]] = {}
    with one_blas_thread():
        for explain, flags in ((_known_parts, scores > 0), (_novel_parts, novelty > 1)):
            rows = np.flatnonzero(flags)
            for block in blocks(len(rows), detector.novelty.features.width, cells=1 << 19):
                found = explain(detector, table, encoded, rows[block])
                for row, part in zip(rows[block].tolist(), found, strict=True):
                    parts.setdefault(row, []).append(part)

    names = [column.name for column in detector.schema.columns]
    columns, reasons = [], []
    for of_row in parts.values():
        positions = dict.fromkeys(position for part, _ in of_row for position in part)
        columns.append("|".join(names[position] for position in positions))
        reasons.append(" ".join(sentence for _, sentence in of_row))
    return pl.DataFrame(
        {
            "row": np.arange(1, len(scores) + 1),
            "score": scores,
            "flagged": (scores > 0) | (novelty > 1),
            "columns": _except_at(pl.Series(names).gather(worst.astype(int)), [*parts], columns),
            "reason": _except_at(pl.repeat("", len(scores), eager=True), [*parts], reasons),
            "novelty": novelty,
        }
    )


def _except_at(texts: pl.Series, rows: list[int], replacements: list[str]) -> pl.Series:
    return texts.scatter(rows, replacements) if rows else texts


def _known_parts(
    detector: Detector, table: Table, encoded: Encoded, rows: np.ndarray
) -> list[_Part]:
    classifier = detector.classifier
    typical = [np.array([usual.typical]) for usual in detector.usual]
    contributions = classifier.contributions(
        classifier.features(encoded.values, rows), classifier.features(typical, slice(None))
    )
    return _worded(_KNOWN, detector, table, encoded, rows, responsible(contributions), None)


def _novel_parts(
    detector: Detector, table: Table, encoded: Encoded, rows: np.ndarray
) -> list[_Part]:
    novelty = detector.novelty
    features = novelty.features(encoded.values, rows)
    named = responsible(novelty.contributions(features))
    return _worded(_NOVEL, detector, table, encoded, rows, named, novelty.expected(features))


def _worded(
    opening: str,
    detector: Detector,
    table: Table,
    encoded: Encoded,
    rows: np.ndarray,
    named: list[list[int]],
    expected: np.ndarray | None,
) -> list[_Part]:
    """Each row's sentence. Cells are fetched a column at a time, which is far quicker."""
    naming: dict[int, list[int]] = {}
    for index, positions in enumerate(named):
        for position in positions:
            naming.setdefault(position, []).append(index)
    phrases = {}
    for position, indices in naming.items():
        column, usual = detector.schema.columns[position], detector.usual[position]
        texts = table.text(column.name, rows[indices])
        values = encoded.values[position][rows[indices]].tolist()
        instead = [None] * len(indices)
        if expected is not None:
            instead = detector.novelty.features.read(expected, position)[indices].tolist()
        for index, *cell in zip(indices, texts, values, instead, strict=True):
            phrases[index, position] = describe_cell(column, usual, *cell)
    return [
        (positions, f"{opening}: {'; '.join(phrases[index, at] for at in positions)}.")
        for index, positions in enumerate(named)
    ]
