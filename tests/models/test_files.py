import io
import json
import os
from dataclasses import dataclass
from random import Random
from typing import Literal

import numpy as np
import pytest

import oddrows
from oddrows import InputError
from oddrows.models import files
from tests.damage import damaged, damaged_inside, rezipped


@dataclass(frozen=True)
class Leaf:
    values: np.ndarray
    side: Literal["left", "right"]

    def __post_init__(self):
        if self.values.ndim != 2:
            raise ValueError("values must be a matrix")


@dataclass(frozen=True)
class Tree:
    leaves: tuple[Leaf, ...]
    spare: Leaf | None
    weights: dict[str, float]
    size: float | int | str


class Savable:
    _stored_type = Tree

    @classmethod
    def _restore(cls, stored):
        return stored


MATRIX = np.asfortranarray(np.arange(6, dtype=np.int32).reshape(2, 3))
TREE = Tree((Leaf(MATRIX, "left"),), None, {"中": np.float64(0.1), "far": np.inf}, np.int64(3))


@pytest.fixture
def path(tmp_path):
    files.write_model(tmp_path / "m.oddrows", "Tree", TREE)
    return tmp_path / "m.oddrows"


def load(path):
    return files.read_model(path, {"Tree": Savable}.__getitem__)


def replace_entry(path, entry, change):
    path.write_bytes(
        rezipped(path.read_bytes(), lambda name, part: change(part) if name == entry else part)
    )


def test_a_tree_comes_back_equal(path):
    tree = load(path)
    np.testing.assert_array_equal(tree.leaves[0].values, MATRIX, strict=True)
    assert (tree.spare, tree.weights, tree.size, type(tree.size)) == (None, TREE.weights, 3, int)


def test_the_file_is_an_ordinary_npz_and_always_the_same(path):
    with np.load(path) as archive:
        np.testing.assert_array_equal(archive["0"], MATRIX)
    before = path.read_bytes()
    files.write_model(path, "Tree", TREE)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": files.VERSION + 1}, "newer oddrows"),
        ({"format": "other"}, "not an oddrows model"),
        ({"kind": "os.system"}, "damaged"),
        ({"model": {"leaves": []}}, "(missing|unknown) field"),
    ],
)
def test_a_wrong_description_is_refused(path, change, message):
    replace_entry(path, "model.json", lambda part: json.dumps(json.loads(part) | change))
    with pytest.raises(InputError, match=message):
        load(path)


@pytest.mark.parametrize("array", [np.array([[None]]), np.arange(3)])
def test_a_pickled_or_misshapen_array_is_refused(path, array):
    np.save(content := io.BytesIO(), array)
    replace_entry(path, "0.npy", lambda _: content.getvalue())
    with pytest.raises(InputError, match="damaged"):
        load(path)


def test_an_array_that_overstates_its_size_is_not_allocated(path):
    replace_entry(
        path,
        "0.npy",
        lambda part: part.replace(b"(2, 3), }" + b" " * 12, b"(2, 3" + b"0" * 12 + b"), }"),
    )
    with pytest.raises(InputError, match="size that it states"):
        load(path)


def test_an_oversized_model_is_neither_read_nor_written(path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="past the limit"):
        load(path)
    with pytest.raises(InputError, match="past the limit"):
        files.write_model(path, "Tree", TREE)


def test_other_files_and_objects_are_refused(path):
    path.write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="not an oddrows model"):
        oddrows.load(path)
    with pytest.raises(InputError, match="cannot save a dict"):
        oddrows.save({}, path)


@pytest.mark.parametrize("harm", [damaged, damaged_inside])
def test_damaged_files_give_a_model_or_a_clear_error(path, harm):
    random, intact, refused = Random(0), path.read_bytes(), 0
    for _ in range(int(os.environ.get("ODDROWS_FUZZ_RUNS", 300))):
        path.write_bytes(harm(intact, random))
        try:
            assert isinstance(load(path), Tree)
        except InputError:
            refused += 1
    assert refused
