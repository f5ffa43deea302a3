"""Files of every released format version keep opening, and give the answers they gave.

``python -m tests.models.test_released`` adds the files of a new version. It replaces none.
"""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import oddrows
from oddrows.models.files import VERSION

RELEASED = Path(__file__).parent / "released"
EXAMPLES = Path(__file__).parents[2] / "examples"
VERSIONS = sorted({int(path.name.partition("-")[0]) for path in RELEASED.iterdir()})
KINDS = ["ScanModel", "SubspaceLOF", "GPLVMSVC", "GPLVM"]


def fit(kind):
    orders, connections = (
        pl.read_csv(EXAMPLES / f"{n}.csv", infer_schema=False) for n in ("orders", "connections")
    )
    if kind == "ScanModel":
        return oddrows.scan(orders, id_column="order_id").model, pl.read_csv(
            EXAMPLES / "orders_next.csv", infer_schema=False
        )
    if kind == "SubspaceLOF":
        return oddrows.SubspaceLOF(0.1).fit(orders[:200]), orders[200:260]
    if kind == "GPLVMSVC":
        rows, is_attack = connections.drop("label"), connections["label"] != "normal"
        return oddrows.GPLVMSVC(max_components=2).fit(rows, is_attack), rows[:60]
    numbers = pl.DataFrame(np.random.default_rng(0).normal(size=(60, 4)).round(3))
    return oddrows.GPLVM(n_inducing=10, max_iter=20).fit(numbers), numbers


def answers(kind, model, rows):
    if kind == "ScanModel":
        result = model.scan(rows)
        return np.array([result.scores, result.surprise, result.flagged])
    if kind == "SubspaceLOF":
        return model.decision_function(rows)
    if kind == "GPLVMSVC":
        return np.array([model.decision_function(rows), model.novelty_score(rows)])
    return model.inverse_transform(model.transform(rows))


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_released_file_opens_whole(version, kind):
    stem = RELEASED / f"{version}-{kind}"
    model = oddrows.load(stem.with_suffix(".oddrows"))
    rows = pl.read_parquet(stem.with_suffix(".parquet"))
    assert type(model).__name__ == kind
    expected = np.load(stem.with_suffix(".npy"))
    found = answers(kind, model, rows)
    # The checks may change how strong a finding is, but what was flagged stays flagged.
    if kind == "ScanModel":
        assert expected[2].any() and found[2].tolist() == expected[2].tolist()
        found, expected = found[0], expected[0]
    elif kind == "SubspaceLOF":
        assert (found < 0).tolist() == (expected < 0).tolist()
        found, expected = found[expected > -1], expected[expected > -1]
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_an_unseen_label_of_a_closed_column_is_flagged_by_old_and_new_models():
    model, rows = fit("ScanModel")
    rows[0, "channel"] = "zzz"
    for each in (model, oddrows.load(RELEASED / "1-ScanModel.oddrows")):
        assert 0 in each.scan(rows).cells.filter(column="channel")["row"]


if __name__ == "__main__":
    RELEASED.mkdir(exist_ok=True)
    for kind in KINDS:
        stem = RELEASED / f"{VERSION}-{kind}"
        if not stem.with_suffix(".oddrows").exists():
            model, rows = fit(kind)
            oddrows.save(model, stem.with_suffix(".oddrows"))
            rows.write_parquet(stem.with_suffix(".parquet"))
            np.save(stem.with_suffix(".npy"), answers(kind, model, rows))
