import os
import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing, sys

def child():
    import oddrows
    from oddrows.compute import forking
    forking._PATIENCE_SECONDS = float(sys.argv[2])
    try:
        print(len(oddrows.scan({"a": list("xy" * 20)}).scores))
    except oddrows.InputError as error:
        print(error)

exec(sys.argv[1])
process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
process.start()
process.join(200)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
@pytest.mark.parametrize(
    ("parent", "patience", "expected"),
    [("import polars; polars.Series([2, 1]).sort()", 0.1, "with spawn"), ("pass", 100, "40")],
)
def test_a_forked_scan_works_or_says_to_spawn(parent, patience, expected):
    command = [sys.executable, "-c", PROGRAM, parent, str(patience)]
    assert expected in subprocess.run(command, capture_output=True, text=True).stdout
