"""Filling in the templates. Whatever is not the template's own text is escaped."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oddrows.report.html.plots import SIDE
from oddrows.report.wording import cut
from oddrows.tables.wording import printable

_UNBROKEN = re.compile(r"[^\s_./-]{1,11}[\s_./-]?|.")


def render(template: str, **values: object) -> str:
    # Indentation is a third of a long report. Users' line breaks are spelled out by now.
    return re.sub(r"\n\s+", "\n", _environment().get_template(template).render(values))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("oddrows.report.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.globals.update(asset=_asset, digest=_digest, SIDE=SIDE)
    environment.filters.update(
        cut=cut, commas="{:,.0f}".format, percent=_percent, breakable=_breakable
    )
    return environment


def _shown(value: object) -> object:
    """Control characters are spelled out: unseen, they may be the very fault that was found."""
    if isinstance(value, float):
        return f"{value:.4g}"
    return printable(value) if type(value) is str and not value.isprintable() else value


def _breakable(text: str) -> Markup:
    """A long word may wrap after a separator, or failing that anywhere; short ones stay whole."""
    return Markup("<wbr>").join(_UNBROKEN.findall(printable(text)))


def _percent(share: float, decimals: int | None = None) -> str:
    """Rounding never turns nearly none into none, or nearly all into all."""
    if decimals is None:
        return f"{100 * share:.3g}%"
    least = 10.0 ** -(decimals + 2)
    if 0 < share < least:
        return f"<{least:.{decimals}%}"
    if 1 - least < share < 1 - 1e-12:
        return f">{1 - least:.{decimals}%}"
    return f"{share:.{decimals}%}"


@cache
def _asset(*names: str) -> Markup:
    """Style sheets or scripts, in the very form that ``render`` leaves, for ``_digest``."""
    folder = files("oddrows.report.html") / "templates"
    text = "".join((folder / name).read_text(encoding="utf-8") for name in names)
    return Markup(re.sub(r"\n\s+", "\n", text).strip())


def _digest(text: str) -> Markup:
    """What lets this one style sheet or script, and no other, past the page's security policy."""
    digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return Markup(f"'sha256-{digest}'")
