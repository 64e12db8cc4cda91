"""The colours and style of all plots, and their conversion to PNG and SVG."""

import base64
import io
import warnings
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2a6fb0", "#d9730d", "#6b7280"


def tidy(panel: Axes, grid: Any = "both") -> None:
    """Give a panel two light axes and a faint grid."""
    panel.spines[["top", "right"]].set_visible(False)
    panel.spines[["left", "bottom"]].set_color("#9ca3af")
    panel.tick_params(color="#9ca3af")
    panel.grid(axis=grid, color="#e5e7eb")
    panel.set_axisbelow(True)


def as_png(figure: Figure) -> bytes:
    return _saved(figure, "png", {})


def as_image_source(figure: Figure) -> str:
    """An SVG as a data URL. Its text is left to the browser, which has fonts for every script."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mpcnn"}):
        svg = _saved(figure, "svg", {"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _saved(figure: Figure, format: str, metadata: dict[str, None]) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure.savefig(content, format=format, dpi=150, metadata=metadata)
    return content.getvalue()
