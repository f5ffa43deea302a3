import numpy as np
import pytest

from oddrows.latent.features import NumberCoding
from oddrows.latent.reasons import (
    against_both,
    against_normal,
    describe_cell,
    responsible,
    usual_values,
)
from oddrows.profile.schema import UNSEEN, Column

AGE = Column("age", "number")
PET = Column("pet", "category", ("", "cat", "dog", "owl", "yak"))


@pytest.mark.parametrize(
    ("text", "value", "expected", "phrase"),
    [
        ("455", 455, 40.0, "age = 455 (normal rows: at most 100)"),
        ("-1", -1, None, "age = -1 (normal rows: at least 1)"),
        ("99", 99, None, "age = 99 (normal rows: mostly 5 to 95)"),
        ("70", 70, None, "age = 70 (normal rows: typically 50)"),
        ("70", 70, 23.456, "age = 70 (similar normal rows: about 23)"),
        ("70", 70, np.nan, "age = 70 (similar normal rows: missing)"),
        ("", np.nan, 3.0, "age is missing (as in no normal row)"),
        ("inf", np.nan, 3.0, "age = inf (read as missing, as in no normal row)"),
    ],
)
def test_numbers(text, value, expected, phrase):
    usual = usual_values(AGE, np.arange(1.0, 101), np.ones(100))
    assert describe_cell(AGE, text, value, against_normal(AGE, usual, value, expected)) == phrase


@pytest.mark.parametrize(
    ("text", "value", "expected", "phrase"),
    [
        ("dog", 2, None, "pet = dog (as in 24% of normal rows)"),
        ("dog", 2, 1, "pet = dog (similar normal rows: cat)"),
        ("owl", 3, 3, "pet = owl (as in 1 normal row in 500)"),
        ("yak", 4, 1, "pet = yak (as in no normal row)"),
        ("emu", UNSEEN, 1, "pet = emu (never seen in training)"),
    ],
)
def test_categories(text, value, expected, phrase):
    usual = usual_values(PET, np.array([1, 2, 3]), np.array([750.0, 248, 2]))
    assert describe_cell(PET, text, value, against_normal(PET, usual, value, expected)) == phrase


@pytest.mark.parametrize(
    ("outliers", "value", "phrase"),
    [
        ([48, 49, 53], 49, "normal rows: typically 50; known outliers: mostly 48 to 53"),
        ([48, 49, 53], 70, "normal rows: typically 50"),
        ([2, 50, 99], 70, "normal rows: typically 50"),
        ([np.nan] * 3, 0, "normal rows: mostly 5 to 95"),
        ([200, 300, 400], 300, "normal rows: at most 100"),
    ],
)
def test_the_known_outliers_range_is_given_only_where_it_tells(outliers, value, phrase):
    normal = usual_values(AGE, np.arange(101.0), np.ones(101))
    known = usual_values(AGE, np.array(outliers, float), np.ones(3))
    assert against_both(AGE, normal, known, value) == phrase


def test_a_repeated_exact_value_gets_its_share_of_both_classes():
    suspects = 7.0, 9.5
    normal = usual_values(AGE, np.array([1, 7, 20, np.nan]), np.array([400.0, 1, 90, 9]), suspects)
    known = usual_values(AGE, np.array([7, 9.5]), np.array([3.0, 1]), suspects)
    assert [against_both(AGE, normal, known, value) for value in suspects] == [
        "as in 1 normal row in 500 and 75% of known outliers",
        "as in no normal row and 25% of known outliers",
    ]


def test_a_category_gets_its_share_of_known_outliers_only_if_that_is_higher():
    normal, known = (usual_values(PET, np.array([1, 2]), np.array(n)) for n in ([3, 1], [1, 1]))
    assert against_both(PET, normal, known, 1) == "as in 75% of normal rows"
    assert against_both(PET, normal, known, 2).endswith("rows and 50% of known outliers")


def test_only_columns_near_the_strongest_are_named():
    contributions = np.array([[0.1, 5, 2, -9], [3, 3, 3, 3], [-2, -1, -3, -4]])
    assert responsible(contributions) == [[1, 2], [0, 1, 2], [1]]


def test_features_read_back_as_the_values_that_they_stand_for():
    coding, values = NumberCoding(10, 2, -1e9, 1e9), np.array([-500, 10, 11.5, np.nan])
    features = np.empty((2, 4))
    coding.fill(values, features)
    np.testing.assert_allclose(coding.read(features), values)
