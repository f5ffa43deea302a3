"""Exact LOF in many subspaces, beside scikit-learn run once per subspace."""

import sys
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import oddrows
from benchmarks.common import DATA, categorical, print_table, run_python, seconds
from oddrows.api.search import prepare_search
from oddrows.compute.running import Runner
from oddrows.subspaces.planner import Method
from oddrows.subspaces.requests import find_factors
from oddrows.tables.frames import as_table

K = 20


def normal(rows, columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns)))


def numbers(name):
    """At most the first ten columns of a public numeric table, without its label."""
    return pd.read_csv(DATA / "numeric" / f"{name}.csv.gz").iloc[:, :-1].iloc[:, :10]


def identified(rows):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {"id": [f"r{at}" for at in range(rows)], "stars": random.integers(1, 6, rows)}
    )


MIXED = {"metric": "mixed"}
# Name: the table, the request, and how many subspaces the peer is timed on.
CATEGORIES = {
    "mushroom, first 20 columns, all": (lambda: categorical("mushroom").iloc[:, :20], {}, 24),
    "mushroom, drop 1-2": (lambda: categorical("mushroom"), {"n_dropped": [1, 2]}, 12),
    "census, 10,000 rows, drop 1-2": (
        lambda: categorical("census", 10_000),
        {"n_dropped": [1, 2]},
        4,
    ),
    "census, 50,000 rows, sizes 1-3": (
        lambda: categorical("census", 50_000),
        {"sizes": [1, 2, 3]},
        3,
    ),
    "bank, all": (lambda: categorical("bank"), {}, 3),
}
NUMBERS = {
    "10,000 x 10 normal numbers, all": (lambda: normal(10_000, 10), MIXED, 16),
    **{
        f"{name}, all": (partial(numbers, name), MIXED, 16)
        for name in ("magic.gamma", "shuttle", "pendigits", "donors", "annthyroid")
    },
}
WORK = (
    CATEGORIES | NUMBERS | {"census, drop 1": (lambda: categorical("census"), {"n_dropped": 1}, 0)}
)


def our_seconds(frame, request):
    """The better of two runs, so that neither compiling nor loading the kernels counts."""
    work = partial(oddrows.strongest_subspaces, frame, k=K, **request)
    first = seconds(work)
    return min(first, seconds(work, 3 if first < 1.5 else 1))


def peer_ways(frame, numeric):
    """scikit-learn's two ways to one subspace; preparing its input is not counted."""
    from sklearn.neighbors import LocalOutlierFactor

    if numeric:
        ways = [(frame.to_numpy(), {"p": 1, "algorithm": way}) for way in ("kd_tree", "brute")]
    else:
        codes = frame.apply(lambda column: pd.factorize(column)[0]).to_numpy(float)
        ways = [
            (codes, {"metric": "hamming", "algorithm": "brute"}),
            (pd.get_dummies(frame).to_numpy(np.float32), {"algorithm": "brute"}),
        ]
    return [
        partial(LocalOutlierFactor(K, n_jobs=-1, **options).fit, values) for values, options in ways
    ]


def peer_seconds(frame, members, numeric):
    """The mean of the faster way. One that was slower even on fewer columns is not run again."""
    warnings.filterwarnings("ignore", "Duplicate values")
    latest, best = np.zeros(2), []
    for member in sorted(members, key=np.sum):
        ways, fastest = peer_ways(frame.loc[:, member], numeric), np.inf
        for way in np.argsort(latest):
            if latest[way] < fastest:
                latest[way] = seconds(ways[way])
                fastest = min(fastest, latest[way])
        best.append(fastest)
    return np.mean(best)


def against_the_peer(work):
    for name, (load, request, samples) in work.items():
        _, memory, printed = run_python("-m", "benchmarks.subspaces", name)
        frame, ours = load(), float(printed)
        lattice = prepare_search(as_table(frame), **request).job.lattice
        peer = peer_seconds(frame, lattice.sample(samples), "metric" in request)
        ratio = peer * lattice.count() / ours
        yield (
            name,
            f"{lattice.count():,}",
            f"{ours:.2f}",
            f"{peer * 1000:,.0f}",
            f"{ratio:,.0f}",
            f"{memory:.2f}",
        )


def deriving_against_direct():
    """The paper's claim, on runs of 256 neighbouring subspaces from across each level."""
    table = as_table(categorical("mushroom"))
    for dropped in range(1, len(table.columns) // 2 + 1):
        job = prepare_search(table, n_dropped=dropped).job
        families = list(job.lattice.families(256))
        chosen = [job.lattice.members(family) for family in families[:: -(-len(families) // 4)]]

        def milliseconds(path, job=job, chosen=chosen):
            forced = replace(job, method=Method(K, 0, path))
            work = partial(find_factors, forced, runner=Runner(1))
            work(chosen[0][:2])  # Loads the kernels.
            total = sum(seconds(partial(work, part)) for part in chosen)
            return 1000 * total / sum(map(len, chosen))

        shells, direct, planned = map(milliseconds, ("shells", "tree", None))
        yield dropped, f"{direct:.2f}", f"{shells:.2f}", f"{direct / shells:.1f}", f"{planned:.2f}"


def growth():
    for name, load, request in [
        ("census, sizes 1-3", partial(categorical, "census"), {"sizes": [1, 2, 3]}),
        (
            "4 normal numbers, sizes 1-3",
            partial(normal, columns=4),
            {"sizes": [1, 2, 3], **MIXED},
        ),
        ("an identifier and a rating", identified, {"sizes": 2, **MIXED}),
    ]:
        small, large = (our_seconds(load(rows), request) for rows in (29_000, 290_000))
        yield name, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"


def beside_the_peer(title, work):
    header = ["work", "subspaces", "seconds", "peer, ms per subspace", "times faster", "peak GB"]
    print_table(f"Exact LOF of {title} beside scikit-learn", header, against_the_peer(work))


def numeric_lattices():
    beside_the_peer("numbers", NUMBERS)


def long_tables():
    print_table(
        "Ten times the rows", ["work", "29,000 rows, s", "290,000 rows, s", "ratio"], growth()
    )
    _, memory, printed = run_python("-m", "benchmarks.subspaces", "census, drop 1")
    line = ("census, drop 1", f"{float(printed):.1f}", f"{memory:.2f}")
    print_table("All of census", ["work", "seconds", "peak GB"], [line])


def main():
    beside_the_peer("categories", CATEGORIES)
    numeric_lattices()
    header = ["columns dropped", "direct, ms", "derived, ms", "direct / derived", "planner, ms"]
    print_table("Deriving against computing directly", header, deriving_against_direct())
    long_tables()


if __name__ == "__main__":
    load, request, *_ = WORK[sys.argv[1]]
    print(our_seconds(load(), request))
