"""A page, and the templates that make one. They escape every value, so text stays text."""

import os
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import jinja2

from keras_mpcnn._utils import atomic
from keras_mpcnn.store.destinations import check_file_destination
from keras_mpcnn.text.alphabet import encodable
from keras_mpcnn.version import __version__

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["fixed"] = lambda value, places=4: (
    "–" if value is None else f"{value:.{places}f}"
)
_TEMPLATES.filters["count"] = "{:,}".format


@dataclass(frozen=True)
class Page:
    """It draws itself in a notebook. `data` holds its figures, as the command's --json does."""

    html: str = field(repr=False)
    data: dict[str, Any] = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        path = Path(path).expanduser()
        check_file_destination(path)
        atomic.write(path, self.html.encode())

    def _repr_html_(self) -> str:
        # A frame keeps the notebook's styles, and its typesetting of $...$, away from the page.
        fit = "this.style.height = this.contentDocument.body.scrollHeight + 8 + 'px'"
        return (
            f'<iframe srcdoc="{escape(self.html)}" sandbox="allow-same-origin" onload="{fit}" '
            'title="keras-mpcnn" style="width: 100%; height: 900px; border: 0"></iframe>'
        )


def render(template: str, data: dict[str, Any], **shown: Any) -> Page:
    html = _TEMPLATES.get_template(template).render(data | shown, version=__version__)
    return Page(encodable(html), data)
