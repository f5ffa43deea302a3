"""The largest input that is accepted. Anything larger is refused before it fills the memory."""

from oddrows.errors import InputError

MAX_ROWS = 50_000_000
MAX_STREAMED_ROWS = 100_000_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000
MAX_SHEET_CELLS = 30_000_000
MAX_CELL_LENGTH = 10_000_000
MAX_LINE_LENGTH = 30_000_000
MAX_FILE_BYTES = 16 * 2**30
MAX_UNPACKED_BYTES = 2 * 2**30


class TooLarge(InputError):
    """Too much to hold at once, though it could be read in batches."""


def check_streamed(source: str, rows: int) -> None:
    if rows > MAX_STREAMED_ROWS:
        raise InputError(f"{source} is past the limit of {MAX_STREAMED_ROWS:,} rows")


def check_shape(source: str, rows: int, columns: int, most_cells: int | None = None) -> None:
    for what, size, limit in [
        ("columns", columns, MAX_COLUMNS),
        ("rows", rows, MAX_ROWS),
        ("cells", rows * columns, most_cells or MAX_CELLS),
    ]:
        if size > limit:
            error = InputError if what == "columns" or most_cells else TooLarge
            raise error(f"{source} has {size:,} {what}; the limit is {limit:,}")


def check_file_size(source: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(f"{source} is past the limit of {MAX_FILE_BYTES / 2**30:g} GiB for a file")


def check_unpacked_size(source: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise TooLarge(
            f"{source} holds more than {MAX_UNPACKED_BYTES / 2**30:g} GiB, the limit for piped or "
            "compressed data; give it as a plain CSV file"
        )


def cell_too_long(place: str) -> InputError:
    return InputError(f"{place} has a cell past the limit of {MAX_CELL_LENGTH:,} characters")
