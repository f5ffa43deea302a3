"""Planted wrong numbers that whole scans find, and clean tables that they leave alone.

``python -m benchmarks.wrong_numbers [swapped] [far] [formulas] [clean]``
"""

import sys
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

import oddrows
from benchmarks.common import DATA, print_table

Line = tuple[object, ...]
Random = np.random.Generator

SWAPPED = ("mixed/abalone", "real/diamonds", "numeric/satellite", "numeric/wpbc")
HELD_OUT = ("numeric/cardio", "numeric/magic.gamma", "numeric/pendigits", "numeric/wilt")
"""No setting was chosen on these, nor on the seeds below."""
SEEDS = (11, 12, 13)
TRIALS = 20


def likely_errors(table: pl.DataFrame) -> dict[tuple[int, str], str | None]:
    """Each cell from probability 0.5, with its suggestion."""
    cells = oddrows.scan(table, n_jobs=1).cells.filter(pl.col("probability") >= 0.5)
    return {(row, name): text for row, name, text in cells["row", "column", "suggestion"].rows()}


def is_quiet(table: pl.DataFrame) -> bool:
    return not oddrows.scan(table, n_jobs=1).flagged.any()


def with_swaps(table: pl.DataFrame, random: Random) -> tuple[pl.DataFrame, set[tuple[int, str]]]:
    """2% of the numbers take the value of a row at least 40 percentiles away."""
    wrong = set()
    for column in table:
        if column.dtype.is_numeric() and column.n_unique() > 10:
            values, ranks = column.to_numpy(), column.rank().to_numpy() / len(column)
            changed = values.copy()
            for row in np.flatnonzero(random.random(len(values)) < 0.02).tolist():
                if len(donors := np.flatnonzero(np.abs(ranks - ranks[row]) >= 0.4)):
                    changed[row] = values[random.choice(donors)]
                    wrong.add((row, column.name))
            table = table.with_columns(pl.Series(column.name, changed))
    return table, wrong


def swapped() -> Iterator[Line]:
    for name in (*SWAPPED, *HELD_OUT):
        whole = pl.read_csv(DATA / f"{name}.csv.gz", infer_schema_length=None)
        whole, counts = whole.drop("is_outlier", strict=False), np.zeros(3)
        for random in map(np.random.default_rng, SEEDS):
            clean = whole[np.sort(random.permutation(len(whole))[:3000])]
            table, wrong = with_swaps(clean, random)
            called = likely_errors(table).keys()
            counts += len(called & wrong), len(called), len(wrong)
        hits, called_count, planted = counts
        shares = hits / max(called_count, 1), hits / planted, 2 * hits / (called_count + planted)
        unplanted = len(likely_errors(clean))
        yield f"`{name}`", *(f"{share:.2f}" for share in shares), unplanted


def shipments(rows: int, random: Random) -> dict[str, np.ndarray]:
    item, count = random.integers(25, size=rows), random.geometric(0.35, rows)
    price = random.lognormal(3, 0.8, 25).round(2)[item]
    return {
        "item": np.char.add("item ", item.astype(str)),
        "price": price,
        "count": count,
        "total": (price * count).round(2),
        "kg": random.normal(70, 9, rows).round(1),
        "carrier": random.choice(["post", "rail", "van"], rows),
    }


def found_and_mended(
    columns: dict[str, np.ndarray], name: str, rows: np.ndarray, wrong: np.ndarray
) -> Line:
    right, values = columns[name], columns[name].copy()
    values[rows] = wrong
    rows = np.flatnonzero(values != right)
    called = likely_errors(pl.DataFrame(columns | {name: values}))
    texts = {row: called[row, name] for row in rows.tolist() if (row, name) in called}
    mended = sum(bool(text) and float(text or 0) == right[row] for row, text in texts.items())
    shares = (f"{count / len(rows):.0%}" for count in (len(texts), mended))
    return f"{len(rows):,}", *shares, len(called) - len(texts)


def far() -> Iterator[Line]:
    faults: dict[str, Callable[[Random, int], np.ndarray]] = {
        "10, 100 or 1,000 times too large": lambda r, n: 10.0 ** r.integers(1, 4, n),
        "any 10 to 1,000 times too large": lambda r, n: 10 ** r.uniform(1, 3, n),
        "10 or 100 times too small": lambda r, n: 10.0 ** -r.integers(1, 3, n),
        "negative": lambda r, n: np.full(n, -1.0),
    }
    for body in ("normal", "log-normal"):
        for fault, factors in faults.items():
            for count in (1, 20, 600, 6000):
                random = np.random.default_rng(SEEDS[0])
                columns = shipments(20_000, random)
                if body == "log-normal":
                    columns["kg"] = random.lognormal(4, 0.4, 20_000).round(1)
                rows = random.permutation(20_000)[:count]
                wrong = (columns["kg"][rows] * factors(random, count)).round(3)
                yield body, fault, *found_and_mended(columns, "kg", rows, wrong)


def formulas() -> Iterator[Line]:
    for name in ("total", "price", "count"):
        for fault in ("another row's", "10 times too large"):
            for count in (20, 500):
                random = np.random.default_rng(SEEDS[0])
                columns, rows = shipments(5000, random), random.permutation(5000)[:count]
                own = columns[name]
                wrong = random.choice(own, count) if "row" in fault else (own[rows] * 10).round(2)
                yield name, fault, *found_and_mended(columns, name, rows, wrong)


def price_list(rows: int, random: Random) -> dict[str, np.ndarray]:
    product, quantity = random.integers(8, size=rows), random.geometric(0.3, rows)
    price = random.lognormal(3, 1.2, 8).round(2)[product]
    names = np.char.add("p", product.astype(str))
    total = (price * quantity).round(2)
    return {"product": names, "price": price, "quantity": quantity, "total": total}


def related(rows: int, random: Random) -> dict[str, np.ndarray]:
    size, noise = random.normal(size=rows), random.normal(size=(5, rows))
    return {
        "length": 50 + 10 * size + 2 * noise[0],
        "weight": np.exp(size + 0.2 * noise[1]),
        "curved": size**2 + 0.3 * noise[2],
        "fanned": size + 0.1 * np.exp(size / 2) * noise[3],
        "visits": random.poisson(np.exp(2 + size)),
    }


def kinds(rows: int, random: Random) -> dict[str, np.ndarray]:
    is_freight, shop = random.random(rows) < 0.03, random.zipf(1.5, rows) % 40
    return {
        "kind": np.where(is_freight, "freight", "parcel"),
        "kg": random.lognormal(np.where(is_freight, 6, 1), 0.4).round(1),
        "shop": np.char.add("s", shop.astype(str)),
        "sale": random.lognormal(random.normal(4, 1.5, 40)[shop], 0.5).round(2),
    }


CLEAN: dict[str, Callable[[int, Random], dict[str, np.ndarray]]] = {
    "normal and log-normal noise": lambda rows, random: {
        "a": random.normal(50, 10, rows).round(1),
        "b": random.lognormal(3, 1, rows).round(2),
        "c": random.lognormal(8, 2, rows).round(),
        "d": random.choice(list("abcdef"), rows),
    },
    "Student's t, 3 and 5 degrees": lambda rows, random: {
        f"t{freedom}{copy}": random.standard_t(freedom, rows) for freedom in (3, 5) for copy in "ab"
    },
    "a price list with quantity and total": price_list,
    "the same without the product": lambda rows, random: {
        name: values for name, values in price_list(rows, random).items() if name != "product"
    },
    "related numbers, curved and uneven": related,
    "freight among parcels; sales by shop": kinds,
}


def clean() -> Iterator[Line]:
    for name, make in CLEAN.items():
        counts = (
            sum(
                is_quiet(pl.DataFrame(make(rows, np.random.default_rng([seed, rows]))))
                for seed in range(TRIALS)
            )
            for rows in (100, 1000, 10_000)
        )
        yield name, *(f"{count} of {TRIALS}" for count in counts)


OUTCOME = ("wrong cells", "found", "mended", "other cells called")
PARTS = {
    swapped: ("table", "precision", "recall", "F1", "called without swaps"),
    far: ("weights", "fault", *OUTCOME),
    formulas: ("column", "fault", *OUTCOME),
    clean: ("tables without a flag", "100 rows", "1,000 rows", "10,000 rows"),
}


def main(names: tuple[str, ...] = ()) -> None:
    for part, header in PARTS.items():
        if not names or part.__name__ in names:
            print_table(part.__name__.capitalize(), header, part())


if __name__ == "__main__":
    main(tuple(sys.argv[1:]))
