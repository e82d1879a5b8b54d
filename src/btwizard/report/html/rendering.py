"""A page as one HTML file, with its script, style and data inside."""

import base64
import gzip
import json
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from btwizard.report.html.parts import Chart, Interval, Listing, Page


def render(page: Page) -> str:
    environment = Environment(
        loader=PackageLoader("btwizard.report.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        page=page,
        sections=[section for section in page.sections if section.blocks],
        scale=_scale(page.intervals),
        data=_packed(page),
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        version=version("btwizard"),
    )


def _packed(page: Page) -> str:
    """What the script draws, in the page's order. As base64, no text in it can end its element."""
    blocks = [block for section in page.sections for block in section.blocks]
    data: dict[str, Any] = {"times": [time.replace("T", " ") for time in page.times]}
    for name, kind in (("charts", Chart), ("listings", Listing)):
        data[name] = [vars(block) for block in blocks if isinstance(block, kind)]
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _scale(intervals: Sequence[Interval]) -> float:
    """Percent of the gauge's width for a unit of Sharpe ratio, with zero in the middle."""
    return 48 / max([0.5, *(abs(end) for interval in intervals for end in interval[1:])])
