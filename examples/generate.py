"""Write the example tables beside this script. Everything in them is made up, from fixed seeds.

python examples/generate.py [FOLDER]
"""

import csv
import random
import sys
from datetime import date, datetime, timedelta
from pathlib import Path

# Name: category, list price, largest usual quantity.
PRODUCTS = {
    "desk lamp": ("lighting", 34.0, 6),
    "floor lamp": ("lighting", 89.0, 4),
    "office chair": ("furniture", 189.0, 4),
    "standing desk": ("furniture", 420.0, 3),
    "keyboard": ("electronics", 59.0, 8),
    "monitor": ("electronics", 239.0, 4),
    "notebook": ("stationery", 6.5, 24),
    "printer paper": ("stationery", 8.9, 24),
}
CURRENCIES = {"Germany": "EUR", "France": "EUR", "UK": "GBP", "USA": "USD", "Canada": "CAD"}
PAYMENTS = {"web": ["card", "card", "transfer"], "store": ["card", "cash"], "phone": ["invoice"]}
REMARKS = ["Leave at gate", "Call before delivery to dock", "Send with order", "Replaces return"]


def orders(rng, count, first_number, first_day, days):
    rows = []
    for index in range(count):
        product = rng.choice(list(PRODUCTS))
        category, list_price, most = PRODUCTS[product]
        country = rng.choices(list(CURRENCIES), [25, 15, 20, 30, 10])[0]
        channel = rng.choices(list(PAYMENTS), [55, 30, 15])[0]
        quantity = 1 + int(most * rng.random() ** 2)
        price = round(list_price * rng.uniform(0.85, 1.05), 2)
        remark = f"{rng.choice(REMARKS)} {rng.randint(10, 999)}" if rng.random() < 0.2 else ""
        rows.append(
            {
                "order_id": f"A-{first_number + index}",
                "date": first_day + timedelta(days * index // count),
                "country": country,
                "currency": CURRENCIES[country],
                "channel": channel,
                "payment": rng.choice(PAYMENTS[channel]),
                "product": product,
                "category": category,
                "quantity": quantity,
                "price": f"{price:.2f}",
                "total": f"{quantity * price:.2f}",
                "notes": remark,
            }
        )
    return rows


def first_like(rows, start, **values):
    """The first row from ``start`` on that has these values."""
    return next(row for row in rows[start:] if values.items() <= row.items())


def todays_orders():
    rows = orders(random.Random(1), 1000, 10001, date(2025, 1, 6), 180)
    # Contradictions: each value is common, and the pair is not.
    first_like(rows, 135, country="USA")["currency"] = "EUR"
    first_like(rows, 610, channel="web")["payment"] = "cash"
    first_like(rows, 820, product="notebook")["category"] = "furniture"
    # Typos.
    first_like(rows, 290, country="Germany")["country"] = "Germnay"
    first_like(rows, 705, product="monitor")["product"] = "moniter"
    first_like(rows, 450, product="keyboard")["price"] = "5O.90"
    # Extreme numbers.
    first_like(rows, 375, product="desk lamp", quantity=1).update(quantity=4000)
    first_like(rows, 905, product="office chair", quantity=1).update(price="18900", total="18900")
    # Totals that do not fit the quantity.
    first_like(rows, 60, product="printer paper", quantity=2)["total"] = "178.00"
    first_like(rows, 530, product="standing desk", quantity=3)["total"] = "126.00"
    return rows


def next_orders():
    rows = orders(random.Random(2), 120, 11001, date(2025, 7, 5), 7)
    first_like(rows, 20, country="UK")["currency"] = "USD"
    first_like(rows, 55, category="stationery")["category"] = "stationary"
    first_like(rows, 90, product="keyboard", quantity=1).update(price="5900", total="5900")
    return rows


# Service: usual bytes sent and received, and seconds.
SERVICES = {"http": (300, 4000, 0.4), "smtp": (1500, 350, 1.5), "ssh": (2500, 3000, 40.0)}


def connection(rng, label):
    def around(usual, spread=0.5):
        return usual * rng.lognormvariate(0, spread)

    service = rng.choices(list(SERVICES), [70, 20, 10])[0]
    service = {"flood": "http", "password_guessing": "ssh"}.get(label, service)
    sent, received, seconds = map(around, SERVICES[service])
    status = rng.choices(["closed", "reset"], [96, 4])[0]
    recent, ports, failures = around(6), 1 + around(0.8), int(rng.random() < 0.03)
    if label == "flood":
        recent, received, status = around(150), around(200), rng.choice(["closed", "reset"])
    elif label == "password_guessing":
        failures, seconds, recent = rng.randint(3, 9), around(5), around(20)
    elif label == "port_scan":
        ports, sent, received, status = around(60), around(40), 0, "reset"
    elif label == "data_theft":
        sent, seconds = around(4e6), around(900)
    return {
        "service": service,
        "status": status,
        "duration": f"{seconds:.2f}",
        "bytes_sent": round(sent),
        "bytes_received": round(received),
        "recent_connections": round(recent),
        "ports_tried": round(ports),
        "failed_logins": failures,
        "label": label,
    }


def connections(seed, **counts):
    rng = random.Random(seed)
    labels = [label for label, count in counts.items() for _ in range(count)]
    rng.shuffle(labels)
    return [connection(rng, label) for label in labels]


SHOPS = ["grocer", "bakery", "fuel", "chemist", "books", "cafe", "hardware", "cinema"]


def payments():
    """Fifty cards over two months, each with its own usual amount, time of day and phone."""
    rng, start = random.Random(5), datetime(2025, 3, 1)
    usual = [rng.lognormvariate(3.2, 0.8) for _ in range(50)]
    hours = [rng.uniform(7, 21) for _ in usual]

    def payment(card, day, hour=None, **changes):
        hour = rng.gauss(hours[card], 0.8) if hour is None else hour
        return {
            "at": start + timedelta(day, round(hour * 3600)),
            "card": f"C{card + 10}",
            "device": f"D{card + 510}",
            "shop": rng.choice(SHOPS),
            "amount": f"{usual[card] * rng.lognormvariate(0, 0.25):.2f}",
        } | changes

    rows = [payment(card, rng.randrange(60)) for card in range(50) for _ in range(30)]
    rows.append(payment(7, 20, amount=f"{12 * usual[7]:.2f}"))
    rows.append(payment(12, 33, (hours[12] + 12) % 24))
    rows += [payment(21, 41, hours[21] + turn / 100) for turn in range(7)]
    for card in (3, 30, 44):
        once = payment(card, card + 5)
        rows += [once, once | {"at": once["at"] + timedelta(seconds=40)}]
    rows += [payment(card, 52, device="D999") for card in range(31, 40)]
    return sorted(rows, key=lambda row: row["at"])


def main(folder):
    tables = {
        "orders": todays_orders(),
        "orders_next": next_orders(),
        "payments": payments(),
        "connections": connections(3, normal=540, flood=24, password_guessing=18, port_scan=18),
        "connections_next": connections(4, normal=186, flood=5, port_scan=4, data_theft=5),
    }
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
