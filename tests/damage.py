"""Seeded damage to bytes, for the fuzz tests."""

import io
import zipfile

PIECES = [b'"', b",", b";", b"\n", b"\r", b"\0", b"\xff", b"{", b"[", b"-", b"1e999", b"9" * 12]


def damaged(data, random):
    data = bytearray(data)
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(data) + 1)
        span = slice(at, at + random.choice([0, 1, 1, 1, 1, 8, 60, len(data)]))
        data[span] = random.choice(
            [b"", random.randbytes(1), random.randbytes(1), random.choice(PIECES)]
        )
    return bytes(data)


def rezipped(data, change):
    """An intact archive whose entries have been through ``change(name, content)``."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return result.getvalue()


def damaged_inside(data, random):
    """Damage that an archive's checksums do not reveal."""
    target = random.choice(zipfile.ZipFile(io.BytesIO(data)).namelist())
    return rezipped(data, lambda name, part: damaged(part, random) if name == target else part)
