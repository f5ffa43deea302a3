"""Units of measurement, their spellings, and how they convert."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    """A value times ``factor``, plus ``zero``, is in the dimension's base unit."""

    dimension: str
    factor: float = 1.0
    zero: float = 0.0


MAGNITUDE = "magnitude"

_FACTORS = {
    MAGNITUDE: {
        "k thousand": 1e3,
        "M MM mn mio mln million": 1e6,
        "B bn billion": 1e9,
        "T tn trillion": 1e12,
    },
    "share": {"% percent pct": 0.01, "‰": 0.001},
    "mass": {
        "μg ug mcg": 1e-6,
        "mg milligram": 1e-3,
        "g gr gram": 1,
        "kg kilo kilogram": 1e3,
        "t tonne": 1e6,
        "oz ounce": 28.349523125,
        "lb pound": 453.59237,
    },
    "length": {
        "mm millimeter millimetre": 1e-3,
        "cm centimeter centimetre": 1e-2,
        "m meter metre": 1,
        "km kilometer kilometre": 1e3,
        "in inch inches": 0.0254,
        "ft foot feet": 0.3048,
        "yd yard": 0.9144,
        "mi mile": 1609.344,
    },
    "area": {"m2 sqm": 1, "km2": 1e6, "ha hectare": 1e4, "ft2 sqft": 0.09290304, "acre": 4046.8564},
    "volume": {"ml cc": 1e-3, "cl": 1e-2, "dl": 0.1, "l liter litre": 1, "gal gallon": 3.785411784},
    "time": {
        "ns": 1e-9,
        "μs": 1e-6,
        "ms": 1e-3,
        "s sec second": 1,
        "min minute": 60,
        "h hr hour": 3_600,
        "d day": 86_400,
        "wk week": 604_800,
        "mo month": 2_629_800,
        "yr year": 31_557_600,
    },
    "speed": {"m/s": 1, "km/h kmh kph": 1 / 3.6, "mph": 0.44704, "kt knot": 1852 / 3600},
    "data": {
        "byte": 1,
        "kb": 1e3,
        "mb": 1e6,
        "gb": 1e9,
        "tb": 1e12,
        "kib": 2**10,
        "mib": 2**20,
        "gib": 2**30,
        "tib": 2**40,
    },
    "power": {"w watt": 1, "kw": 1e3, "MW": 1e6, "hp": 745.69987},
    "energy": {"wh": 3_600, "kwh": 3.6e6, "MWh": 3.6e9, "kj": 1e3, "kcal": 4_184},
    "pressure": {
        "pa": 1,
        "hpa mbar": 100,
        "kpa": 1e3,
        "bar": 1e5,
        "psi": 6894.757,
        "mmhg": 133.322,
    },
    "frequency": {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    "concentration": {"g/l mg/ml": 1, "mg/l": 1e-3, "μg/l ug/l ng/ml": 1e-6, "mg/dl": 1e-2},
}
_UNITS = {
    spelling: Unit(dimension, factor)
    for dimension, factors in _FACTORS.items()
    for spellings, factor in factors.items()
    for spelling in spellings.split()
} | {"°c": Unit("temperature"), "°f": Unit("temperature", 5 / 9, -160 / 9)}
_MONEY = {"m": _UNITS["M"], "mm": _UNITS["M"], "b": _UNITS["B"], "t": _UNITS["T"]}
MAGNITUDES = {
    spelling: unit.factor
    for name, unit in (_UNITS | _MONEY).items()
    for spelling in (name, name.upper(), name.title())
    if unit.dimension == MAGNITUDE
}


def unit_of(text: str, is_money: bool = False) -> Unit | None:
    """The unit that follows a number, in any case, singular or plural. $5m is no length."""
    text = text.strip().removesuffix(".")
    lower = text.lower()
    if is_money and lower in _MONEY:
        return _MONEY[lower]
    return _UNITS.get(text) or _UNITS.get(lower) or _UNITS.get(lower.removesuffix("s"))


def converted(value: float, source: Unit | None, target: Unit | None) -> float:
    """``value`` in ``target``, where None is a plain number; NaN if they differ in kind."""
    if source is None:
        return math.nan
    if source.dimension == MAGNITUDE or (target is None and source.dimension == "share"):
        is_scaled = target is not None and target.dimension == MAGNITUDE
        return value * source.factor / (target.factor if target and is_scaled else 1)
    if target is None or target.dimension != source.dimension:
        return math.nan
    return (value * source.factor + source.zero - target.zero) / target.factor
