import numpy as np
import polars as pl
import pytest

from oddrows import InputError
from oddrows.profile.encoding import encode
from oddrows.profile.schema import Roles
from oddrows.tables.frames import as_table


def payments(rows=3_000):
    rng = np.random.default_rng(0)
    seconds = np.sort(rng.integers(0, 90 * 86_400, rows)) + 1_704_067_200
    moments = seconds.astype("datetime64[s]")
    who = rng.integers(0, 100, rows)
    return pl.DataFrame(
        {
            "a": seconds,
            "b": [f"H{n}" for n in who],
            "c": [f"S{n}" for n in rng.integers(0, 200, rows)],
            "d": (rng.lognormal(3, 1, 100)[who] * rng.lognormal(0, 0.3, rows)).round(2),
            "e": moments.astype("datetime64[M]").astype(int) % 12 + 1,
            "f": [f"B{n}" for n in (seconds - seconds[0]) // (7 * 86_400)],
            "g": rng.uniform(0, 2, rows).cumsum().round(1),
            "h": rng.choice(["web", "shop", "phone"], rows),
        }
    )


def roles_of(frame, **options):
    return encode(as_table(frame), **options).schema.roles


@pytest.mark.parametrize("rows", [3_000, 50_000])
def test_roles_come_from_content_in_any_order(rows):
    frame = payments(rows)
    expected = Roles("a", "b", ("b", "c"), ("a", "e", "f", "g"), ("b", "c"))
    assert roles_of(frame) == roles_of(frame.sample(fraction=1, shuffle=True, seed=1)) == expected


def test_the_user_overrides_the_guess():
    roles = roles_of(payments(), entity="H", time="g")
    assert (roles.time, roles.entity, roles.entities) == ("g", "h", ("h", "b", "c"))
    with pytest.raises(InputError, match="left out, so it cannot be the time"):
        roles_of(payments(), time="a", ignore=["a"])
    with pytest.raises(InputError, match="'h' cannot be a number"):
        roles_of(payments(), time="h")


def test_a_few_stations_that_report_together_are_entities():
    hours = np.repeat(np.arange(200), 3).astype("datetime64[h]").astype("datetime64[ms]")
    kind = np.random.default_rng(0).choice(["x", "y", "z"], 600)
    frame = pl.DataFrame({"t": hours, "where": ["north", "south", "west"] * 200, "kind": kind})
    assert roles_of(frame).entities == ("where",)


def test_periods_move_on_without_a_time_and_a_birthday_does_not():
    born = [f"19{50 + n % 40}-03-14" for n in range(90)]
    frame = pl.DataFrame({"p": ["2024-01", "2024-02", "2024-03"] * 30, "y": 2024, "born": born})
    assert roles_of(frame) == Roles(moving=("p", "y"))


def test_the_time_is_the_start_of_the_event_and_not_an_older_date():
    rng = np.random.default_rng(0)
    start = 19_000 + rng.integers(0, 200, 300)
    days = {"a": start - rng.integers(100, 900, 300), "b": start + 3, "c": start}
    frame = pl.DataFrame({name: each.astype("datetime64[D]") for name, each in days.items()})
    assert roles_of(frame).time == "c"
