"""The `Page` that users get, and its rendering. The templates escape every value as HTML."""

import os
import unicodedata
from dataclasses import dataclass, field
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any

import jinja2
import regex

from keras_mpcnn._utils import atomic
from keras_mpcnn.data.table import counted
from keras_mpcnn.store.destinations import check_page_destination
from keras_mpcnn.text.alphabet import encodable
from keras_mpcnn.version import __version__


def fixed(value: float | None, places: int = 4) -> str:
    """A number with so many decimals, or a dash if it is undefined."""
    return "–" if value is None else f"{value:.{places}f}"


def decimals(value: float, other: float | None, least: int = 2) -> int:
    """How many decimals it takes for a number not to look the same as one it is compared with."""
    enough = (places for places in range(least, 9) if fixed(value, places) != fixed(other, places))
    return next(enough, least)


def shortened(text: str, length: int) -> str:
    """At most `length` characters as a reader counts them, so no emoji or accent is cut apart."""
    first_left_out = next(islice(regex.finditer(r"\X", text), length, None), None)
    return text if first_left_out is None else f"{text[: first_left_out.start()]}…"


def direction(text: str) -> str:
    """By its words, and not by its first letter, since a text in Arabic may open with a Latin name.

    Latin names are commoner in such texts than the reverse, so two words in five are enough.
    """
    words = regex.findall(r"\p{L}[\p{L}\p{M}]*", text)
    reversed_words = sum(unicodedata.bidirectional(word[0]) in ("R", "AL") for word in words)
    return "rtl" if reversed_words and 5 * reversed_words >= 2 * len(words) else "ltr"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(fixed=fixed, decimals=decimals, counted=counted, shortened=shortened)
_TEMPLATES.filters.update(count="{:,}".format, direction=direction)


@dataclass(frozen=True)
class Page:
    """An HTML page from `Matcher.explain` or `Matcher.report`. A notebook displays it inline.

    Attributes:
        html: The whole page. It has no scripts and needs no network.
        data: The figures on the page, as the command prints them with `--json`.

    Example:
        >>> page = matcher.explain("a dog sings", "the dog")
        >>> sorted(page.data)
        ['attention', 'rule', 'score', 'texts']
    """

    html: str = field(repr=False)
    data: dict[str, Any] = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file.

        Args:
            path: A name that ends in .html. An existing page is replaced.

        Example:
            >>> matcher.explain("a dog sings", "the dog").save("why.html")
        """
        path = Path(path).expanduser()
        check_page_destination(path)
        atomic.write(path, self.html.encode())

    def _repr_html_(self) -> str:
        # A frame keeps the notebook's styles, and its typesetting of $...$, away from the page.
        fit = "this.style.height = this.contentDocument.body.scrollHeight + 8 + 'px'"
        return (
            f'<iframe srcdoc="{escape(self.html)}" sandbox="allow-same-origin" onload="{fit}" '
            'title="keras-mpcnn" style="width: 100%; height: 900px; border: 0"></iframe>'
        )


def render(template: str, data: dict[str, Any], **shown: Any) -> Page:
    """Fill a template with `data` and `shown`. Only `data` is kept, as `Page.data`."""
    html = _TEMPLATES.get_template(template).render(data | shown, version=__version__)
    return Page(encodable(html), data)
