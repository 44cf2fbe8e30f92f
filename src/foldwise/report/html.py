"""A page as one HTML file that needs nothing else: no script, no font and no network."""

import re
from base64 import b64encode
from functools import cache
from io import BytesIO
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from foldwise.arrays import Array
from foldwise.report.blocks import KINDS, Page
from foldwise.report.canvas import Canvas
from foldwise.report.rulers import round_numbers
from foldwise.report.text import inert, tick_text


def as_html(page: Page, *, links: bool = True) -> str:
    return _templates().get_template("page.html").render(page=page, links=links)


def as_frame(page: Page) -> str:
    """For a notebook, whose styles a frame keeps apart from the page's. Links would lead out of the frame."""
    return _templates().get_template("frame.html").render(title=page.title, source=escape(as_html(page, links=False)))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("foldwise.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["tick"] = tick_text
    templates.filters["kind"] = lambda block: type(block).__name__.lower()
    templates.filters["options"] = _options_as_code
    templates.filters["png"] = _data_address
    templates.globals |= {"round_numbers": round_numbers, "Canvas": Canvas, "KINDS": KINDS}
    return templates


def _visible(value: Any) -> Any:
    return inert(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _options_as_code(text: str) -> Markup:
    """So that a line does not break inside an option."""
    parts = re.split(r"(`foldwise [a-z -]+`|(?<!\S)--[a-z][a-z-]*)", inert(text))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part.strip("`")) if at % 2 else part for at, part in enumerate(parts))


def _data_address(greys: Array) -> str:
    from PIL import Image

    buffer = BytesIO()
    Image.fromarray(greys).save(buffer, "png")
    return f"data:image/png;base64,{b64encode(buffer.getvalue()).decode()}"
