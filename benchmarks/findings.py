"""The quality of findings and flags, with the same defaults for every table."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

import oddrows
from benchmarks.common import DATA, print_table

LABELS = ("is_outlier", "changed_column")
TRIALS = 20
PLANTED = 20

Line = tuple[object, ...]
Draw = Callable[[np.random.Generator, int], np.ndarray]

PLAIN_NOISE: dict[str, Draw] = {
    "two categories": lambda random, rows: random.choice(["yes", "no"], rows),
    "five categories": lambda random, rows: random.choice(list("abcde"), rows),
    "twenty categories": lambda random, rows: np.char.add(
        "c", random.integers(20, size=rows).astype(str)
    ),
    "normal": lambda random, rows: random.normal(50, 10, rows),
    "log-normal": lambda random, rows: random.lognormal(0, 1, rows),
    "wide log-normal": lambda random, rows: random.lognormal(8, 2, rows),
}
HARD_NOISE: dict[str, Draw] = {
    "Zipf categories": lambda random, rows: np.char.add(
        "c", (random.zipf(2, rows) % 500).astype(str)
    ),
    "Pareto": lambda random, rows: random.pareto(1.2, rows),
    "Student": lambda random, rows: random.standard_t(3, rows),
    "mostly zero": lambda random, rows: (
        random.lognormal(6, 1.5, rows) * (random.random(rows) < 0.05)
    ),
    "counts": lambda random, rows: random.negative_binomial(1, 0.6, rows),
    "gaps": lambda random, rows: np.where(random.random(rows) < 0.1, np.nan, random.random(rows)),
}


def read(name: str) -> pl.DataFrame:
    return oddrows.read_table(DATA / name).cells.cast(pl.String)


def unlabelled(name: str) -> pl.DataFrame:
    return read(name).drop(LABELS, strict=False)


def columns_by_row(result: object) -> dict[int, set[str]]:
    named: dict[int, set[str]] = {}
    for columns, rows in result.findings.select("columns", "rows").iter_rows():
        for row in rows:
            named.setdefault(row, set()).update(columns)
    return named


def swaps() -> Iterator[Line]:
    for name in ("census_swaps", "mushroom_swaps"):
        table = read(f"planted/{name}.csv.gz")
        result, planted = (
            oddrows.scan(table, ignore=LABELS),
            (table["is_outlier"] == "1").to_numpy(),
        )
        precision = average_precision_score(planted, result.surprise)
        yield f"`{name}`: average precision of `surprise`", f"{precision:.3f}"
        named, caught = columns_by_row(result), np.flatnonzero(planted & result.flagged).tolist()
        right = sum(table["changed_column"][row] in named[row] for row in caught)
        yield (
            f"`{name}`: flagged swaps that name the changed column",
            f"{right} of {len(caught)}",
        )
        flags = f"{len(caught)} of {planted.sum()}, among {result.flagged.sum()}"
        yield f"`{name}`: swaps flagged", flags
        copies = table.drop(LABELS).is_duplicated().to_numpy() & planted
        yield f"`{name}`: swaps that only make a copy of another row", copies.sum()


def regions() -> Iterator[Line]:
    table = read("made/shipments.csv.gz")
    names, codes = np.unique(table["region"].to_list(), return_inverse=True)
    for count in (1, 20, 1_000, 10_000, 30_000):
        random, spoilt = np.random.default_rng(count), codes.copy()
        rows = random.choice(len(table), count, replace=False)
        spoilt[rows] += random.integers(1, len(names), count)
        cells = oddrows.scan(table.with_columns(region=names[spoilt % len(names)])).cells
        cells = cells.filter(pl.col("probability") >= 0.5)
        mended = np.count_nonzero(cells["suggestion"].to_numpy() == names[codes[cells["row"]]])
        check = f"`shipments`: {count:,} of 100,000 regions changed"
        yield check, f"{mended:,} repaired, among {len(cells):,} likely errors"


def adult() -> Iterator[Line]:
    findings = oddrows.scan(unlabelled("mixed/adult.csv.gz")).findings.with_row_index("place", 1)
    for values in (["Wife", "Male"], ["Husband", "Female"]):
        places = findings.filter(pl.col("values") == values)["place"].to_list()
        check = f"`adult`: relationship = {values[0]}, sex = {values[1]}"
        yield check, f"finding {places[0]}" if places else "not flagged"


def hypothyroid() -> Iterator[Line]:
    table = read("raw/hypothyroid.csv")
    result, age = oddrows.scan(table), table["age"].cast(pl.Float64).to_numpy()
    state = "flagged" if result.flagged[age == 455].all() else "not flagged"
    yield "`hypothyroid`: age 455", f"{state}, among {result.flagged.sum()}"
    candidates = pl.concat([result.findings, result.near_misses]).explode("rows")
    for row in np.flatnonzero(
        (age > 70) & (table["pregnant"] == "True").fill_null(False).to_numpy()
    ):
        place = np.count_nonzero(result.surprise >= result.surprise[row])
        columns = candidates.filter(rows=row)["columns"].explode().to_list()
        check = f"`hypothyroid`: pregnant at {age[row]:.0f}, by `surprise`"
        yield check, f"place {place}, for {', '.join(columns)}"


def noise_table(draws: dict[str, Draw], rows: int, seed: int) -> pl.DataFrame:
    random = np.random.default_rng([seed, rows])
    return pl.DataFrame(
        {f"{name} {copy}": draw(random, rows) for name, draw in draws.items() for copy in (1, 2)}
    )


def noise() -> Iterator[Line]:
    for kind, draws in [("independent", PLAIN_NOISE), ("heavy-tailed, mostly-zero", HARD_NOISE)]:
        for rows in (100, 1_000, 20_000):
            quiet = new_quiet = 0
            for seed in range(TRIALS):
                result = oddrows.scan(noise_table(draws, rows, seed))
                quiet += not result.flagged.any()
                new_quiet += not result.model.scan(
                    noise_table(draws, rows, ~seed % 999)
                ).flagged.any()
            measured = f"{quiet} of {TRIALS}; new rows {new_quiet} of {TRIALS}"
            yield (
                f"No flag in {kind} noise, {rows:,} rows",
                measured,
            )


def sensitivity() -> Iterator[Line]:
    """New rows at every distance from the mean show where the fence of a normal column stands."""
    distances = np.geomspace(3, 30, 60)
    for rows in (30, 100, 1_000, 20_000):
        fences = []
        for random in map(np.random.default_rng, range(TRIALS)):
            model = oddrows.scan(random.normal(size=(rows, 3))).model
            # Among ordinary rows, or the batch as a whole would have changed.
            batch = np.vstack([np.outer(distances, [1, 0, 0]), random.normal(size=(3000, 3))])
            flagged = model.scan(batch).flagged[: len(distances)]
            fences.append(distances[flagged].min(initial=np.inf))
        check = f"Standard deviations at which a normal value is flagged, {rows:,} rows"
        fence = f"{np.median(fences):.1f}".replace("inf", f"over {distances[-1]:.0f}")
        yield check, f"{fence} (median of {TRIALS})"


def shuffled_columns() -> Iterator[Line]:
    names = ["raw/titanic.csv", "raw/hospital.csv", "raw/hypothyroid.csv", "mixed/adult.csv.gz"]
    for name in [*names, "categorical/mushroom.csv.gz"]:
        table, quiet = unlabelled(name), 0
        for trial in range(TRIALS):
            shuffled = [cells.shuffle(1000 * trial + at) for at, cells in enumerate(table)]
            quiet += (oddrows.scan(pl.DataFrame(shuffled)).findings["columns"].list.len() < 2).all()
        check = f"No finding of several columns in `{_short(name)}`, each column shuffled"
        yield check, f"{quiet} of {TRIALS}"


def contradictions() -> Iterator[Line]:
    for rows, columns in [(2_000, 300), (1_000_000, 10)]:
        codes = np.random.default_rng(0).integers(4, size=(rows, columns))
        codes[:, -2] = codes[:, 3]
        codes[rows // 3, -2] = (codes[rows // 3, 3] + 1) % 4
        flagged = np.flatnonzero(oddrows.scan(np.array(list("abcd"))[codes]).flagged)
        state = f"{'flagged' if rows // 3 in flagged else 'not flagged'}, among {len(flagged)}"
        yield f"One contradiction in {rows:,} rows of {columns} columns", state


def order() -> Iterator[Line]:
    for name in ["raw/titanic.csv", "mixed/adult.csv.gz", "planted/census_swaps.csv.gz"]:
        table, random = unlabelled(name), np.random.default_rng(0)
        rows = random.permutation(len(table))
        first = oddrows.scan(table)
        second = oddrows.scan(table[rows].select(random.permutation(table.columns).tolist()))
        gap = max(
            np.abs(first.scores[rows] - second.scores).max(),
            np.abs(first.surprise[rows] - second.surprise).max(),
        )
        changed = np.count_nonzero(first.flagged[rows] != second.flagged)
        measured = f"{changed} flags change; scores and surprise by at most {gap:.0g}"
        yield f"`{_short(name)}` with rows and columns shuffled", measured


def with_faults(table: pl.DataFrame, fault: str) -> tuple[pl.DataFrame, np.ndarray] | None:
    """The table with one cell spoilt in each of a few rows, and those rows."""
    random, spoil = np.random.default_rng(0), FAULTS[fault]
    cells, rows = {name: table[name].to_list() for name in table.columns}, []
    for row in random.permutation(len(table))[:500].tolist():
        column = cells[random.choice(table.columns)]
        other = column[random.integers(len(table))]
        if (
            column[row]
            and other
            and (spoilt := spoil(column[row], other)) not in (None, column[row])
        ):
            column[row] = spoilt
            rows.append(row)
        if len(rows) == min(PLANTED, len(table) // 50):
            return pl.DataFrame(cells, schema=table.schema), np.array(rows)
    return None


def _is_number(text: str) -> bool:
    return text.lstrip("-").replace(".", "", 1).isdigit()


FAULTS: dict[str, Callable[[str, str], str | None]] = {
    "swap": lambda _, other: other,
    "typo": lambda text, _: text[:2] + text[3:] if len(text) > 4 and text[:4].isalpha() else None,
    "x100": lambda text, _: (
        f"{100 * float(text):g}"
        if _is_number(text) and abs(float(text)) > 0 and len(text) > 1
        else None
    ),
}


def real_tables() -> Iterator[Line]:
    paths = [*DATA.glob("categorical/*.gz"), *DATA.glob("mixed/*.gz"), *DATA.glob("kdd99/kdd99_l*")]
    for path in sorted(paths):
        table = unlabelled(str(path.relative_to(DATA)))
        result, caught = oddrows.scan(table), []
        for fault in FAULTS:
            spoilt = with_faults(table, fault) if len(table) < 100_000 else None
            flagged = oddrows.scan(spoilt[0]).flagged[spoilt[1]] if spoilt else None
            caught.append(f"{flagged.sum()} of {len(flagged)}" if spoilt else "")
        counts = (len(table), result.flagged.sum(), len(result.findings))
        yield _short(path.name), *(f"{count:,}" for count in counts), *caught


def _short(name: str) -> str:
    return name.rpartition("/")[2].partition(".")[0]


CHECKS = (
    swaps,
    regions,
    adult,
    hypothyroid,
    noise,
    sensitivity,
    shuffled_columns,
    contradictions,
    order,
)


def main() -> None:
    lines = (line for check in CHECKS for line in check())
    print_table("Findings and flags", ("check", "measured"), lines)
    print_table(
        "Flags on tables as they are, and planted faults that are then flagged",
        (
            "table",
            "rows",
            "flagged",
            "findings",
            "swapped cells",
            "dropped letters",
            "numbers x 100",
        ),
        real_tables(),
    )


if __name__ == "__main__":
    main()
