"""Every use of a result, on small generated tables with odd shapes, names and cells."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import oddrows

NAMES = ["row", "column", "value", "^a.*$", "*", "é", "<i>", "=x", "score", "id", "x,y", "len"]
ODD_TEXTS = ["", " ", "\0", "=1+1", "<b>", "\x1b[31m", "😀", "a\nb", '"', "x" * 3000]
WORDS = ["the", "quick", "brown", "fox", "jumps", "over", "lazy", "dog"]
CELLS = [
    lambda random, row: None,
    lambda random, row: "x",
    lambda random, row: row,
    lambda random, row: random.normal(),
    lambda random, row: f"ID-{row:05}",
    lambda random, row: f"${random.lognormal(6):,.2f}",
    lambda random, row: str(random.choice(WORDS)),
    lambda random, row: " ".join(random.choice(WORDS, 6)),
    lambda random, row: ODD_TEXTS[random.integers(len(ODD_TEXTS))],
    lambda random, row: date(2020, 1, 1) + timedelta(int(random.integers(400))),
    lambda random, row: float(random.choice([0, 1e308, -1e308, np.inf, np.nan])),
]


def generated(seed, rows):
    random = np.random.default_rng(seed)
    names = random.choice(NAMES, random.choice([1, 2, 6]), replace=False).tolist()
    makers = random.choice(CELLS, len(names))
    return pl.DataFrame(
        {
            name: [make(random, row) if random.random() > 0.02 else None for row in range(rows)]
            for name, make in zip(names, makers, strict=True)
        }
    )


@pytest.mark.parametrize("seed", range(12))
def test_every_use_of_a_result(seed, tmp_path):
    table, batch = generated(seed, [1, 3, 30, 200][seed % 4]), generated(seed, 20)
    fitted = oddrows.scan(table, n_jobs=1)
    assert (oddrows.scan(table.reverse(), n_jobs=1).flagged[::-1] == fitted.flagged).all()
    oddrows.save(fitted.model, tmp_path / "model")
    scored = oddrows.load(tmp_path / "model").scan(batch, n_jobs=1)
    for result, data in ((fitted, table), (scored, batch)):
        assert repr(result) and repr(result.explain(0))
        assert result.fixed().schema == data.schema
        assert set(result.questions["column"]) <= set(data.columns)
        result.to_html(tmp_path / "report.html")
        result.write(tmp_path / "rows.parquet", keep_columns=True)
        assert pl.read_parquet(tmp_path / "rows.parquet").shape == (len(data), data.width + 6)


def test_a_mark_for_inches_is_not_fixed_away():
    items = [f"pipe {row}" for row in range(400)]
    items[12] = 'pipe 12"'
    table = pl.DataFrame({"item": items})
    assert oddrows.scan(table).fixed().equals(table)
