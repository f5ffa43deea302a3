"""``scan`` beside PyOD: from a frame, from a file, and from a cold start."""

import os
import sys
import tempfile
from itertools import chain
from pathlib import Path

from benchmarks.common import DATA, categorical, print_table, run_python, seconds

LARGE, SMALL = 5_000_000, 500_000


def isolation_forest(frame):
    import pandas as pd
    from pyod.models.iforest import IForest

    values = pd.get_dummies(frame, dtype="float32").fillna(0).to_numpy("float32")
    return IForest(n_jobs=-1, random_state=0).fit(values).decision_scores_


def scan(frame):
    import oddrows

    result = oddrows.scan(frame)
    return result.scores, result.flagged, result.findings


def nearest_neighbours(frame):
    from pyod.models.knn import KNN

    return KNN(n_jobs=-1).fit(frame.to_numpy(float)).decision_scores_


def time_one(job, source):
    """What a child process does, so that its peak memory is that of the one job."""
    import pandas as pd

    if source.endswith(".csv"):
        return isolation_forest(pd.read_csv(source))
    frame = (
        categorical("census")
        if source == "census"
        else pd.read_csv(DATA / "mixed" / "shuttle.csv.gz").drop(columns="is_outlier")
    )
    print(seconds(lambda: globals()[job](frame), 2))


def line(name, ours, peer, peer_seconds, memory):
    return (
        name,
        f"{ours:.2f}",
        peer,
        f"{peer_seconds:.2f}",
        f"{peer_seconds / ours:.2f}",
        f"{memory:.2f}",
    )


def from_frames():
    for name, source, job, peer in [
        ("census, 299,285 rows, from a frame", "census", "isolation_forest", "one-hot + IForest"),
        ("shuttle, 49,097 rows, from a frame", "shuttle", "nearest_neighbours", "KNN"),
    ]:
        _, memory, ours = run_python("-m", "benchmarks.scan_speed", "scan", source)
        theirs = run_python("-m", "benchmarks.scan_speed", job, source)[2]
        yield line(name, float(ours), peer, float(theirs), memory)


def from_files(folder):
    def command(rows):
        path = folder / f"{rows}.csv"
        if not path.exists():
            run_python(
                "-c",
                f"from benchmarks._tables import mixed; mixed({rows}).write_csv({str(path)!r})",
            )
        return run_python("-m", "oddrows", "scan", path)

    importing = min(run_python("-c", "import pyod.models.iforest")[0] for _ in range(5))
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
    cold, memory, _ = command(1000)
    yield line("1,000 x 20 CSV, first run", cold, "importing IForest", importing, memory)
    warm, memory, _ = min(command(1000) for _ in range(5))
    yield line("1,000 x 20 CSV, later runs", warm, "importing IForest", importing, memory)
    command(SMALL)  # Anything that only a long table needs is compiled here.
    for rows in (SMALL, LARGE):
        ours, memory, _ = command(rows)
        theirs = run_python("-m", "benchmarks.scan_speed", "", folder / f"{rows}.csv")[0]
        yield line(f"{rows:,} x 20 CSV", ours, "pandas + one-hot + IForest", theirs, memory)


def main():
    header = ["work", "seconds", "peer", "its seconds", "times faster", "peak GB"]
    with tempfile.TemporaryDirectory() as folder:
        print_table("Scan", header, chain(from_frames(), from_files(Path(folder))))


if __name__ == "__main__":
    time_one(*sys.argv[1:])
