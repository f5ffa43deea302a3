import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_examples_are_what_their_script_writes(tmp_path):
    runpy.run_path(str(EXAMPLES / "generate.py"))["main"](tmp_path)
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert written == {path.name: path.read_text() for path in EXAMPLES.glob("*.csv")}
