import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from oddrows import read_table

# Seeded, and without deadlines: the first example pays for compilation.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The public data sets; a test that asks for them skips without them."""
    default = Path(__file__).parents[2] / "shared" / "data"
    path = Path(os.environ.get("ODDROWS_DATA", default))
    if not path.is_dir():
        pytest.skip("the public data sets are not here: set ODDROWS_DATA")
    return path


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file."""

    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read
