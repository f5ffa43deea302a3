"""Habits and series: planted cases found, false flags, and time at ten times the rows."""

import sys
import time
from collections import Counter
from itertools import product

import numpy as np
import polars as pl

import oddrows
from benchmarks._habits import HABITS, KINDS, Habits, payments, readings
from benchmarks.common import DATA, print_table
from oddrows.checks.protocol import Profiled
from oddrows.checks.registry import CHECKS
from oddrows.compute.running import Runner
from oddrows.profile.encoding import encode
from oddrows.tables.frames import as_table

OWN = ("intervals", "shifts", "series", "habits", "activity")
SEEDS = range(400, 405)
HELD_OUT = {
    "held out: offices, half a year": Habits(250, 120, 180, "office", (0.2, 0.45), 0.1, offices=2),
    "held out: three weeks, rent": Habits(700, 30, 21, "peak", (0.3, 0.45), 0.05, True, 0.05),
}
"""No setting was chosen on these seeds, or on these habits."""


def scan(frame, false_alarm):
    return oddrows.scan(frame, ignore=["case"], false_alarm=false_alarm)


def outcome(frame, model=None, false_alarm=0.01):
    """The cases with a flagged row, by kind, and the false flags of these checks and of all."""
    result = model.scan(frame) if model else scan(frame, false_alarm)
    case, counts = frame["case"].to_numpy().astype(str), Counter()
    counts.update(each.split()[0] for each in set(case[np.asarray(result.flagged)]) if each)
    counts.update(f"all {each.split()[0]}" for each in set(case) if each)
    for finding in result._outcome.findings:
        # An ordinary row that happens to lie in a burst is part of it.
        if not (case[finding.rows] != "").any() or finding.check not in OWN:
            counts["own" if finding.check in OWN else "other"] += (case[finding.rows] == "").sum()
    return counts


def line(name, outcomes, kinds=KINDS):
    counts = sum(outcomes, Counter())
    found = (f"{counts[kind]} / {counts[f'all {kind}']}" for kind in kinds)
    return name, *found, counts["own"], counts["other"]


def later(habits, seed, false_alarm):
    """The last third of a table, by a model of the ordinary rows before it."""
    frame = payments(habits, seed)
    is_new = pl.col("at") > frame["at"].quantile(2 / 3)
    model = scan(frame.filter(~is_new, pl.col("case") == ""), false_alarm).model
    return outcome(frame.filter(is_new), model)


def payment_lines():
    if (path := DATA / "made" / "payments.csv.gz").exists():
        frame = pl.read_csv(path)
        frame = frame.with_columns(case=(pl.col("fraud") + " " + pl.col("holder")).fill_null(""))
        yield line("made/payments", [outcome(frame.drop("fraud"))])
    for name, habits in (HABITS | HELD_OUT).items():
        cases = 10 if habits.cards > 100 else 3
        yield line(name, (outcome(payments(habits, seed, cases)) for seed in SEEDS))
    some = list(product(HABITS.values(), SEEDS[:3]))
    yield line("the eight, no case", (outcome(payments(*each, 0)) for each in some))
    for rate in (0.01, 0.2):
        alone = (outcome(payments(*each, 1), false_alarm=rate) for each in some)
        yield line(f"the eight, one case of each kind, at {rate}", alone)
        yield line(f"the eight, new rows, at {rate}", (later(*each, rate) for each in some[::3]))


def series_lines():
    for name, freedom, cases in (("normal", 30, 10), ("heavy tails", 3, 10), ("no case", 3, 0)):
        tables = (readings(seed, cases=cases, freedom=freedom) for seed in SEEDS)
        yield line(name, map(outcome, tables), ("spike", "stuck", "hole"))


def trips(rows):
    random = np.random.default_rng(0)
    start = np.datetime64("2025-01-01", "ms") + random.integers(3e10, size=rows)
    return pl.DataFrame({"start": start, "end": start + random.gamma(3, 3e5, rows).astype(int)})


def shifted(rows):
    frame = payments(Habits(cards=rows // 60), 0, 0).select("card", "amount", "shop", "device")
    names, moved = frame.columns, pl.int_range(pl.len()) > 0.99 * len(frame)
    beside = [pl.lit(None), *map(pl.col, names[:-1])]
    return frame.cast(pl.String).select(
        pl.when(moved).then(other).otherwise(name).alias(name)
        for name, other in zip(names, beside, strict=True)
    )


def cpu_seconds(check, frame):
    table = as_table(frame.drop("case", strict=False))
    encoded = encode(table)
    encoded.sample(1)  # Every scan makes this pass.
    times = []
    for _ in range(3):
        rows, start = Profiled(table, encoded, Runner(1), True, 8.0), time.process_time()
        check.fit(rows).detect(rows)
        times.append(time.process_time() - start)
    return min(times)


def time_lines():
    def cards(rows):
        return payments(Habits(cards=rows // 60), 0)

    tables = trips, shifted, lambda rows: readings(0, rows // 2000), cards, cards
    for name, table in zip(OWN, tables, strict=True):
        check = next(each for each in CHECKS if each.name == name)
        small, large = (cpu_seconds(check, table(rows)) for rows in (100_000, 1_000_000))
        yield name, f"{small:.3f}", f"{large:.3f}", f"{large / small:.1f}"


def main(parts=("payments", "series", "time")):
    false = ["false flags", "those of other checks"]
    if "payments" in parts:
        print_table("Habits", ["tables", *KINDS, *false], payment_lines())
    if "series" in parts:
        print_table("Series", ["changes", "spike", "stuck", "hole", *false], series_lines())
    if "time" in parts:
        print_table("CPU seconds", ["check", "100,000 rows", "1,000,000", "ratio"], time_lines())


if __name__ == "__main__":
    main(*[sys.argv[1:]] * (len(sys.argv) > 1))
