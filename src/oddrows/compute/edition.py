"""Which oddrows this is, exactly. Work from another one may hold other numbers."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def edition() -> str:
    """The version and a hash of the sources, since two checkouts can share a version."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix):
        digest.update(source.read_bytes().replace(b"\r\n", b"\n"))
    return f"{version('oddrows')} (sources {digest.hexdigest()[:10]})"
