"""What ``oddrows train`` does: from a table with a label column to a model and its figures."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from oddrows.compute.atomic import write_text
from oddrows.compute.threads import thread_limit
from oddrows.errors import InputError
from oddrows.latent.detector import Options, StoredClassifier
from oddrows.latent.evaluation import evaluate_and_fit
from oddrows.latent.labelled import Labelled, collapse
from oddrows.latent.summary import HeldOut, TrainingSummary
from oddrows.models.files import write_model
from oddrows.profile.encoding import checked_types, encode
from oddrows.profile.schema import Encoded
from oddrows.tables.cells import MISSING_MARKERS
from oddrows.tables.table import Table
from oddrows.tables.wording import listed


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The labelled rows of a table, typed."""

    table: Table
    label: str
    types: dict[str, str]
    encoded: Encoded
    is_outlier: np.ndarray
    normal_values: dict[str, int]
    outlier_values: dict[str, int]
    notes: tuple[str, ...]


def training_data(
    table: Table,
    label: str,
    normal: Sequence[str],
    *,
    ignore: Iterable[str] = (),
    types: Mapping[Any, str] | None = None,
    id_column: str | None = None,
    time: str | None = None,
) -> TrainingData:
    """Rows whose label is one of ``normal`` are normal, and rows without one are left out."""
    [position] = table.positions([label])
    labels = encode(Table(table.cells[:, [position]], source=table.source), types={0: "category"})
    values, codes = labels.schema.columns[0].labels, labels.values[0]
    counts = np.bincount(codes, minlength=len(values))
    found = {values[code]: int(counts[code]) for code in np.argsort(-counts, kind="stable")}
    # "None" or "-" may well be how a table says that nothing is wrong.
    blanks = (found.keys() & {"", *MISSING_MARKERS}) - {
        value for value in found if _meaning(value) in map(_meaning, normal)
    }
    unlabelled = sum(found.pop(value) for value in blanks)
    normal_values, outlier_values = _split(found, normal, label)

    is_outlier = np.array([value in outlier_values for value in values])[codes]
    notes = []
    if unlabelled:
        has_label = np.array([value not in blanks for value in values])[codes]
        table = table.take(np.flatnonzero(has_label))
        is_outlier = is_outlier[has_label]
        marks = f" (or {listed(sorted(blanks - {''}))})" if blanks - {""} else ""
        notes.append(f"Rows with no {label}{marks} were left out: {unlabelled:,}.")
    if is_outlier.mean() > 0.5:
        notes.append(f"Most rows ({is_outlier.mean():.0%}) count as outliers: check --normal.")

    encoded = encode(table, ignore=[*ignore, label], types=types, id_column=id_column, time=time)
    left_out = {**encoded.schema.left_out, label: "the label"}
    encoded = replace(encoded, schema=replace(encoded.schema, left_out=left_out))
    kinds = checked_types(table, types)
    return TrainingData(
        table, label, kinds, encoded, is_outlier, normal_values, outlier_values, tuple(notes)
    )


def train(
    data: TrainingData, options: Options, seed: int = 0, n_jobs: int | None = None
) -> tuple[StoredClassifier, TrainingSummary]:
    """A model of all the rows, and its figures from refits without the rows that they judge."""
    labelled = collapse(data.encoded, data.is_outlier)
    with thread_limit(n_jobs):
        rng = np.random.default_rng(seed)
        held_out, detector = evaluate_and_fit(labelled, options, data.types, rng)
    summary = TrainingSummary(
        source=data.table.source,
        label=data.label,
        normal_values=data.normal_values,
        outlier_values=data.outlier_values,
        schema=detector.schema,
        features=len(detector.classifier.weighting.sources),
        recipe=options.recipe,
        held_out=held_out,
        history=detector.history,
        false_alarm_rate=detector.novelty.false_alarm_rate,
        notes=(*data.notes, *_cautions(labelled, held_out, data.label), *detector.notes),
    )
    columns = tuple(name for name in data.table.columns if name != data.label)
    stored = StoredClassifier(detector, np.array([False, True]), 1, columns, True, data.types, seed)
    return stored, summary


def save_trained(model: StoredClassifier, path: str | Path) -> None:
    """As ``save`` would, without the second that importing scikit-learn takes."""
    write_model(path, "GPLVMSVC", model)


def write_training_report(summary: TrainingSummary, path: str | Path) -> None:
    from oddrows.report.html.training import render_training

    page = render_training(summary)
    write_text(path, page)


def _cautions(labelled: Labelled, held_out: HeldOut, label: str) -> list[str]:
    notes, result, roles = [], held_out.classifier, labelled.encoded.schema.roles
    if roles.time is not None and not held_out.periods:
        notes.append(
            f"By {roles.time}, there are not both classes in early and in later rows, so the "
            "held-out rows were drawn at random, which may flatter."
        )
    if roles.time is None and (many := [name for name in roles.entities if name in roles.growing]):
        notes.append(
            f"The rows have no time, so the figures cannot show whether what was learned about "
            f"each value of {listed(many)} lasts. If it may not, give --time or use --ignore."
        )
    if conflicts := len(labelled) - len(np.unique(labelled.groups)):
        notes.append(f"Rows that occur both as normal and as outliers: {conflicts:,}.")
    if result.is_like_guessing:
        notes.append(
            "The classifier is hardly better than guessing, whose average precision is "
            f"{result.chance:.3f}: these columns say little about {label}."
        )
    return notes


def _split(
    found: dict[str, int], normal: Sequence[str], label: str
) -> tuple[dict[str, int], dict[str, int]]:
    """The normal values and the others, with their counts."""
    if not found:
        raise InputError(f"no row has a {label}; without labels, use oddrows scan")
    known = set(map(_meaning, found))
    for value in normal:
        if _meaning(value) not in known:
            raise InputError(f"no row has {label} = {value!r}; it holds {listed(found, 20)}")
    wanted = set(map(_meaning, normal))
    normal_values = {value: count for value, count in found.items() if _meaning(value) in wanted}
    if len(normal_values) == len(found):
        raise InputError(
            f"every row's {label} is normal ({listed(found)}), so there are no outliers to learn "
            "from; without any, use oddrows scan --save"
        )
    return normal_values, {value: n for value, n in found.items() if value not in normal_values}


def _meaning(value: str) -> str:
    """Normal and NORMAL are one label, and so are 0 and 0.0."""
    return re.sub(r"(?<=\d)\.0+$", "", value.strip().casefold())
