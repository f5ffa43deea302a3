import io
import json
import os
from contextlib import suppress
from random import Random

import numpy as np
import pytest

import oddrows
from oddrows import GPLVM, GPLVMSVC, InputError
from tests.damage import damaged_inside, rezipped
from tests.latent.samples import payments

FRAME, IS_FRAUD = payments(80)
NUMBERS = np.random.default_rng(0).normal(size=(30, 3))
WRONG = [0, -1, 99, 10**30, 0.5, 1e308, -1e308, 1e-320, np.nan, np.inf, "", "date", None, True, []]


def wrong_array(content, random):
    array = np.load(io.BytesIO(content))
    with np.errstate(all="ignore"):
        changed = random.choice(
            [
                array[:-1],
                array[:0],
                array[..., None],
                array.astype(random.choice(["f8", "i1", "U3", "?"])),
                np.full_like(array, np.array(random.choice([0, -5, 1e300])).astype(array.dtype)),
            ]
        )
    np.save(result := io.BytesIO(), changed)
    return result.getvalue()


def wrong_field(content, random):
    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    description = json.loads(content)
    node, key = random.choice(list(places(description["model"])))
    node[key] = random.choice(WRONG)
    return json.dumps(description)


def harmed(data, random):
    if random.random() < 0.2:
        return damaged_inside(data, random)
    target = random.choice(["model.json", f"{random.randrange(data.count(b'.npy') // 2)}.npy"])
    harm = wrong_field if target == "model.json" else wrong_array
    return rezipped(data, lambda name, part: harm(part, random) if name == target else part)


def classify(model):
    model.predict(FRAME), model.judge(FRAME), model.judge(FRAME.fill_nan(None).shift(1))


def there_and_back(model):
    model.inverse_transform(np.nan_to_num(model.transform(NUMBERS[:3] + 1)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("model", "data", "use"),
    [
        (GPLVMSVC(max_components=2), FRAME, classify),
        (GPLVMSVC(max_components=2, recipe="paper"), FRAME, classify),
        *(
            (GPLVM(n_inducing=5, max_iter=2, back_constraint=kind), NUMBERS, there_and_back)
            for kind in ("mlp", "kernel", None)
        ),
    ],
)
def test_a_damaged_file_gives_results_or_a_clear_error(model, data, use, tmp_path):
    oddrows.save(model.fit(data, IS_FRAUD), path := tmp_path / "model")
    random, intact, used = Random(0), path.read_bytes(), 0
    runs = int(os.environ.get("ODDROWS_FUZZ_RUNS", 60))
    for _ in range(runs):
        path.write_bytes(harmed(intact, random))
        with suppress(InputError):
            use(oddrows.load(path))
            used += 1
    assert 0 < used < runs
