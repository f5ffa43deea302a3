"""A detector's verdict on each new row, with its reason."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddrows.latent.arrays import blocks, one_blas_thread
from oddrows.latent.detector import Detector
from oddrows.latent.features import Features
from oddrows.latent.reasons import against_both, against_normal, describe_cell, responsible
from oddrows.profile.schema import Encoded
from oddrows.tables.table import Table

_KNOWN = "Classed with the known outliers"
_NOVEL = "Unlike normal rows"

Phrases = dict[str, str]
"""The columns that one part of the detector holds responsible, and what it says of each."""


def verdicts(
    detector: Detector, table: Table, encoded: Encoded, n_jobs: int | None = None
) -> pl.DataFrame:
    """Per row: ``row`` (from 1), ``score``, ``flagged``, ``columns``, ``reason``, ``novelty``."""

    def novelty_and_worst(features: np.ndarray) -> np.ndarray:
        errors = detector.novelty.errors(features)
        worst = (errors - detector.novelty.ordinary).argmax(axis=1)
        return np.column_stack([detector.novelty.combine(errors), worst])

    scores = detector.classifier.scores(encoded.values, n_jobs=n_jobs)
    novelty, worst = detector.novelty.features.apply(
        novelty_and_worst, encoded.values, n_jobs=n_jobs
    ).T
    flagged = (scores > 0) | (novelty > 1)
    columns = pl.Series([column.name for column in detector.schema.columns])[worst.astype(int)]
    reasons = pl.repeat("", len(scores), eager=True)
    if len(rows := np.flatnonzero(flagged)):
        texts = _Explainer(detector, table, encoded).explain(rows, scores > 0, novelty > 1)
        columns, reasons = columns.scatter(rows, texts[0]), reasons.scatter(rows, texts[1])
    return pl.DataFrame(
        {
            "row": np.arange(1, len(scores) + 1),
            "score": scores,
            "flagged": flagged,
            "columns": columns,
            "reason": reasons,
            "novelty": novelty,
        }
    )


@dataclass(frozen=True, eq=False)
class _Explainer:
    detector: Detector
    table: Table
    encoded: Encoded

    def explain(
        self, rows: np.ndarray, is_known: np.ndarray, is_novel: np.ndarray
    ) -> tuple[list[str], list[str]]:
        """The ``columns`` and the ``reason`` of each of the flagged ``rows``."""
        columns, reasons = [], []
        for block in blocks(len(rows), self.detector.novelty.features.width, cells=1 << 19):
            part = rows[block]
            with one_blas_thread():
                known, novel = self._known(part[is_known[part]]), self._novel(part[is_novel[part]])
            for row in part.tolist():
                first, second = known.get(row, {}), novel.get(row, {})
                columns.append("|".join(first | second))
                reasons.append(_reason(first, second))
        return columns, reasons

    def _known(self, rows: np.ndarray) -> dict[int, Phrases]:
        classifier = self.detector.classifier
        features = classifier.features(self.encoded.values, rows)
        blame = classifier.contributions(features, self._typical_row(classifier.features))
        return self._phrases(rows, blame, None)

    def _novel(self, rows: np.ndarray) -> dict[int, Phrases]:
        novelty = self.detector.novelty
        features = novelty.features(self.encoded.values, rows)
        blame = novelty.blame(features, self._typical_row(novelty.features))
        return self._phrases(rows, blame, novelty.expected(features))

    def _typical_row(self, features: Features) -> np.ndarray:
        return features([np.array([usual.typical]) for usual in self.detector.usual], slice(None))

    def _phrases(
        self, rows: np.ndarray, blame: np.ndarray, expected: np.ndarray | None
    ) -> dict[int, Phrases]:
        """Cells are fetched a column at a time, which is far quicker than one by one."""
        named, columns = responsible(blame), self.detector.schema.columns
        phrases = [{columns[position].name: "" for position in positions} for positions in named]
        naming: dict[int, list[int]] = {}
        for index, positions in enumerate(named):
            for position in positions:
                naming.setdefault(position, []).append(index)
        for position, indices in naming.items():
            column = columns[position]
            texts = self.table.text(column.name, rows[indices])
            values = self.encoded.values[position][rows[indices]].tolist()
            if expected is None:
                comparisons = self._likenesses(position, values)
            else:
                comparisons = self._differences(position, values, expected[indices])
            for index, text, value, said in zip(indices, texts, values, comparisons, strict=True):
                phrases[index][column.name] = describe_cell(column, text, value, said)
        return dict(zip(rows.tolist(), phrases, strict=True))

    def _likenesses(self, position: int, values: list[float]) -> list[str]:
        column = self.detector.schema.columns[position]
        classes = self.detector.usual[position], self.detector.among_outliers[position]
        said = {value: against_both(column, *classes, value) for value in set(values)}
        return [said[value] for value in values]

    def _differences(self, position: int, values: list[float], expected: np.ndarray) -> list[str]:
        column, usual = self.detector.schema.columns[position], self.detector.usual[position]
        instead = self.detector.novelty.features.read(expected, position).tolist()
        return [against_normal(column, usual, *pair) for pair in zip(values, instead, strict=True)]


def _reason(known: Phrases, novel: Phrases) -> str:
    sentences = [f"{_KNOWN}: {'; '.join(known.values())}."] if known else []
    if further := [phrase for name, phrase in novel.items() if name not in known]:
        sentences.append(f"{_NOVEL}: {'; '.join(further)}.")
    elif novel:
        sentences.append(f"{_NOVEL} too.")
    return " ".join(sentences)
