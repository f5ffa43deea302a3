"""Generated payments and sensor readings, with known cases planted in them."""

from typing import NamedTuple

import numpy as np
import polars as pl

DAY = 86_400
START = np.datetime64("2025-01-06", "ms")


class Habits(NamedTuple):
    cards: int = 400
    rows_each: float = 60
    days: int = 90
    hours: str = "peak"
    """Or "two peaks", "shifts" or "office"."""
    spread: tuple[float, float] = (0.3, 0.4)
    """Each card's standard deviation of log amounts lies in this range."""
    regulars: float = 0.0
    """The share of rows that are a card's usual purchase, at a fixed price and shop."""
    rent: bool = False
    follow_ups: float = 0.0
    """The share of rows that come within minutes of the card's last."""
    offices: int = 0
    """Devices that many cards use all along."""


HABITS = {
    "one peak a day": Habits(),
    "two peaks, regular purchases": Habits(hours="two peaks", regulars=0.2),
    "shifts, rent, shared offices": Habits(hours="shifts", rent=True, offices=5),
    "short histories": Habits(cards=1500, rows_each=12, hours="office"),
    "follow-ups, uneven spreads": Habits(spread=(0.15, 0.5), follow_ups=0.1),
    "small": Habits(cards=60, rows_each=50, days=60),
    "few busy cards": Habits(120, 300, 365, "two peaks", (0.2, 0.45), follow_ups=0.03),
    "one month, all quirks": Habits(900, 25, 30, "shifts", (0.25, 0.4), 0.3, True, 0.02, 3),
}
KINDS = ("amount", "hour", "burst", "twice", "shared")


def payments(habits, seed, cases=10):
    """The column ``case`` is "" for an ordinary row, and else such as "burst 3"."""
    random = np.random.default_rng(seed)
    sizes = 1 + random.poisson(habits.rows_each * random.gamma(4, 0.25, habits.cards))
    card = np.repeat(np.arange(habits.cards), sizes)
    count = len(card)
    usual = random.lognormal(3.2, 0.9, habits.cards)
    spread = random.uniform(*habits.spread, habits.cards)
    peak = random.uniform(0, 24, habits.cards)
    if habits.hours == "office":
        peak = random.uniform(11, 15, habits.cards)

    def amounts(cards):
        return (usual[cards] * random.lognormal(0, spread[cards])).round(2)

    def moments(cards):
        size = len(cards)
        hours = random.normal(0, 1.3, size)
        if habits.hours == "two peaks":
            hours = random.normal(random.choice([-4, 4], size), 0.7)
        elif habits.hours == "shifts":
            hours = random.uniform(-4, 4, size)
        return random.integers(habits.days, size=size) * DAY + (peak[cards] + hours) % 24 * 3600

    at, amount, shop = moments(card), amounts(card), random.integers(150, size=count)
    follows = np.flatnonzero(
        (random.random(count) < habits.follow_ups) & (np.roll(card, 1) == card)
    )
    for row in follows:
        at[row] = at[row - 1] + 20 + random.exponential(400)
    is_regular = random.random(count) < habits.regulars
    amount[is_regular], shop[is_regular] = usual[card[is_regular]].round(1), card[is_regular] % 150
    if habits.rent:
        turn = np.arange(count) - (np.cumsum(sizes) - sizes)[card]
        is_rent = (turn < 3) & (card % 4 == 0) & (sizes[card] > 10)
        amount[is_rent] = (20 * usual[card[is_rent]]).round()
        at[is_rent] = at[is_rent] % DAY + turn[is_rent] * (habits.days // 3) * DAY
    device = 2 * card + (random.random(count) < 0.2)
    at_office = (card % 20 < habits.offices) & (random.random(count) < 0.2)
    device[at_office] = 2 * habits.cards + card[at_office] % 20
    parts = [(card, at, amount, shop, device, [""] * count)]

    victims = iter(random.permutation(np.unique(card[random.integers(count, size=99 * cases)])))
    for number in range(cases):
        for kind in KINDS:
            size = {"burst": random.integers(6, 12), "twice": 2, "shared": random.integers(8, 15)}
            cards = np.full(size.get(kind, 1), next(victims))
            while kind == "amount" and habits.rent and cards[0] % 4 == 0:
                cards[0] = next(victims)  # Below its rent, ten times the usual is no news.
            if kind == "shared":
                cards = random.choice(habits.cards, len(cards), replace=False)
            at, amount, device = moments(cards), amounts(cards), 2 * cards
            shop = random.integers(150, size=len(cards))
            if kind == "amount":
                amount = (10 * usual[cards]).round(2)
            elif kind == "hour":
                at = at // DAY * DAY + (peak[cards] + random.uniform(10, 14)) % 24 * 3600
            elif kind == "burst":
                at = at[0] + np.cumsum(random.uniform(5, 90, len(cards)))
            elif kind == "twice":
                at[1], amount[1], shop[1] = at[0] + random.uniform(5, 300), amount[0], shop[0]
            else:
                at, device[:] = at % DAY + at[0] // DAY * DAY, 2 * habits.cards + 20 + number
            parts.append((cards, at, amount, shop, device, [f"{kind} {number}"] * len(cards)))
    card, at, amount, shop, device, case = map(np.concatenate, zip(*parts, strict=True))
    columns = {
        "card": np.char.add("C", card.astype(str)),
        "at": START + at.astype("timedelta64[s]"),
        "amount": amount,
        "shop": np.char.add("S", shop.astype(str)),
        "device": np.char.add("D", device.astype(str)),
        "case": case,
    }
    return pl.DataFrame(columns).sort("at", maintain_order=True)


def readings(seed, sensors=5, steps=2000, cases=10, freedom=30):
    """Hourly temperatures with a daily cycle and drift, whose changes are Student's t."""
    random = np.random.default_rng(seed)
    hours, shape = np.arange(steps), (sensors, steps)
    drift = np.cumsum(random.standard_t(freedom, shape) * 0.3, axis=1)
    cycle = 3 * np.sin(hours * 2 * np.pi / 24) + random.uniform(30, 70, (sensors, 1))
    values = (cycle + drift + random.normal(0, 0.15, shape)).round(1).ravel()
    case = np.full(len(values), "", object)
    kept = np.ones(len(values), dtype=bool)
    places = iter(random.permutation(len(values) // 100) * 100 + 20)
    for number in range(cases):
        at = next(places)
        values[at] += random.choice([-1, 1]) * random.uniform(10, 20)
        case[at] = f"spike {number}"
        at, length = next(places), random.integers(12, 48)
        values[at : at + length], case[at : at + length] = values[at], f"stuck {number}"
        at, length = next(places), random.integers(6, 48)
        kept[at : at + length], case[at + length] = False, f"hole {number}"
    columns = {
        "sensor": np.char.add("T", np.arange(sensors).repeat(steps).astype(str)),
        "at": START + np.tile(hours, sensors).astype("timedelta64[h]"),
        "temperature": values.round(1),
        "case": case.astype(str),
    }
    return pl.DataFrame(columns).filter(kept)
