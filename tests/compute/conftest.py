import pytest

from oddrows.compute import steps
from oddrows.subspaces import cutting


@pytest.fixture
def all_units_long(monkeypatch):
    """Treat a small job as one of minutes."""
    monkeypatch.setattr(cutting, "_SHORT_JOB", 0)
    monkeypatch.setattr(steps, "_SLOW_SECONDS", -1)
    monkeypatch.setattr(steps, "_BYTES_PER_SECOND", 1e30)
    monkeypatch.setattr(steps.time, "thread_time", iter(range(10**9)).__next__)
