"""Made-up tables for the tests of findings."""

import numpy as np
import polars as pl

COUNTRIES = np.array(["Germany", "France", "Poland", "Sweden"])
CURRENCIES = np.array(["EUR", "EUR", "PLN", "SEK"])


def shop(rows=1500, seed=0):
    """Columns, as lists, that are related in every way that a scan looks for, with nothing odd."""
    random, fixed = np.random.default_rng(seed), np.random.default_rng(99)
    customer, product = random.integers(300, size=rows), random.integers(12, size=rows)
    country = fixed.integers(4, size=300)[customer]
    price = fixed.lognormal(3, 1, 12).round(2)[product]
    quantity = random.geometric(0.25, rows)
    ordered = np.datetime64("2024-01-01") + random.integers(365, size=rows)
    gift, member = random.random((2, rows)) < 0.5
    columns = {
        "customer": np.char.add("c", customer.astype(str)),
        "country": COUNTRIES[country],
        "currency": CURRENCIES[country],
        "product": np.char.add("p", product.astype(str)),
        "price": price,
        "quantity": quantity,
        "total": (price * quantity).round(2),
        "ordered": ordered,
        "shipped": ordered + random.integers(1, 8, rows),
        "gift": np.where(gift, "yes", "no"),
        "member": np.where(member, "yes", "no"),
        "fee": np.where(gift ^ member, "paid", "waived"),
        "age": np.where(member, random.uniform(18, 30, rows), random.uniform(18, 90, rows)).round(),
    }
    return {name: values.astype(str).tolist() for name, values in columns.items()}


def spoilt_shop(rows=1500, seed=0):
    """The shop with a fault in each of its first rows, and the column of each fault."""
    cells = shop(rows, seed)
    cells["member"][4], cells["gift"][4], cells["fee"][4] = "yes", "no", "paid"
    faults = [
        ("currency", lambda old: "SEK" if old != "SEK" else "PLN"),
        ("country", lambda old: old[:2] + old[3:]),
        ("fee", lambda old: "paid" if old == "waived" else "waived"),
        ("age", lambda old: "420"),
        ("age", lambda old: "85"),
        ("total", lambda old: f"{float(old) * 1.3:.2f}"),
        ("shipped", lambda old: str(np.datetime64(old) - 9)),
        ("price", lambda old: "1O.5"),
        ("ordered", lambda old: "1970-01-01"),
        ("product", lambda old: "p0" if old != "p0" else "p1"),
    ]
    for row, (column, spoil) in enumerate(faults):
        cells[column][row] = spoil(cells[column][row])
    return pl.DataFrame(cells), [column for column, _ in faults]


def related_categories(seed, rows, columns):
    """Columns that each follow an earlier one, with rare slips, and uneven numbers of values."""
    random = np.random.default_rng(seed)
    codes = [random.integers(random.integers(2, 6), size=rows)]
    while len(codes) < columns:
        size = random.choice([2, 3, 7, 40, rows // 3])
        sources = sum(codes[at] for at in random.integers(len(codes), size=2))
        follows = random.integers(size, size=sources.max() + 1)[sources]
        slips = random.random(rows) < random.choice([0.003, 0.03, 1.0])
        codes.append(np.where(slips, random.integers(size, size=rows), follows))
    return pl.DataFrame(
        {f"c{at}": np.char.add("v", each.astype(str)) for at, each in enumerate(codes)}
    )
