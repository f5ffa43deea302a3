import numpy as np
import pandas as pd
import pytest

import oddrows
from oddrows.compute.running import Runner
from oddrows.scoring import ranking
from oddrows.scoring.outlying_subspaces import outlying_subspaces


def table(rows=600):
    random = np.random.default_rng(0)
    kind = random.integers(0, 3, rows)
    return pd.DataFrame(
        {
            "kind": np.array(list("abc"))[kind],
            "shop": np.array(list("pqrs"))[kind + (random.random(rows) < 0.2)],
            "left": random.permutation(np.arange(rows) % 2).astype(bool),
            "right": random.permutation(np.arange(rows) % 2).astype(bool),
            "weight": np.where(random.random(rows) < 0.1, np.nan, random.normal(kind, 0.3)),
            "price": random.lognormal(size=rows),
        }
    )


@pytest.fixture(params=["all rows", "sampled"])
def sampled(request, monkeypatch):
    if request.param == "sampled":
        monkeypatch.setattr(ranking, "_COUNTED_ROWS", 400)
        monkeypatch.setattr(ranking, "_MOST_REFERENCE_ROWS", 256)
    return request.param == "sampled"


def test_order_and_names_do_not_matter(sampled):
    frame = table()
    shuffled = frame.sample(frac=1, random_state=1).iloc[:, ::-1].set_axis(list("uvwxyz"), axis=1)
    result = oddrows.scan(frame)
    np.testing.assert_allclose(
        oddrows.scan(shuffled).scores, result.scores[shuffled.index], atol=1e-9
    )
    assert ("sample of 256 rows" in result.model.ranking.note) == sampled


def test_a_row_scores_the_same_alone_as_in_the_fitted_table(sampled):
    frame = table()
    result = oddrows.scan(frame)
    for row in (0, 17, 599):
        assert result.model.scan(frame.iloc[[row]]).scores[0] == result.scores[row]


@pytest.mark.parametrize("change", [{"price": 1e4}, {"shop": "new"}, {"price": np.nan}])
def test_an_odd_cell_raises_the_score(change):
    frame = table()
    result = oddrows.scan(frame)
    usual = frame.iloc[[result.scores.argmin()]]
    assert result.model.scan(usual.assign(**change)).scores[0] > result.scores.min() + 0.1


def test_explain_gives_the_exact_factors():
    frame = table()
    frame.loc[5, "price"] = 900
    subspaces = oddrows.scan(frame).explain(5).subspaces
    chosen = [list(columns) for columns in subspaces["columns"]]
    assert chosen[0] == ["price"]
    np.testing.assert_allclose(subspaces["lof"], oddrows.lof(frame, chosen, metric="mixed")[:, 5])


@pytest.mark.parametrize("unit", [0.001, 1000])
def test_a_number_that_the_sample_never_sees_vary(unit, monkeypatch):
    monkeypatch.setattr(ranking, "_COUNTED_ROWS", 50)
    frame = table(3000)[["price"]].assign(refund=np.append([1.5 * unit, 2.5 * unit], [0] * 2998))
    assert (oddrows.scan(frame).scores.argsort().argsort()[:2] >= 2990).all()


def test_a_new_pair_stands_out_where_fitted_rows_are_all_alike():
    model = oddrows.scan(pd.DataFrame({"a": list("xy" * 50), "b": list("xy" * 50)})).model
    usual, new = model.scan(pd.DataFrame({"a": ["x", "x"], "b": ["x", "y"]})).scores
    assert new > usual + 3


def test_copies_score_as_they_would_one_by_one(sampled):
    frame = table()[["kind", "shop", "left"]]
    result = oddrows.scan(frame)
    np.testing.assert_array_equal(result.model.scan(frame).scores, result.scores)


def test_without_a_typed_column_every_score_is_zero():
    class Untyped(list):
        values = ()

    encoded = Untyped(range(7))
    fitted, scores = ranking.fit_ranking(encoded, Runner())
    assert scores.tolist() == fitted.scores(encoded, Runner()).tolist() == [0] * 7
    assert fitted.note == ""
    assert outlying_subspaces(fitted, encoded, 3, [], fitted=True).subspaces == []
