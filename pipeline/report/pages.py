"""Self-contained HTML pages. All text is escaped, and plots are embedded as images."""

import base64
import html
from pathlib import Path
from typing import Any

import jinja2

from pipeline.report.wording import listed


def render_page(template: str, **facts: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "listed": listed,
        "percent": lambda share: f"{share:.1%}".replace(".0%", "%"),
        "thousands": "{:,}".format,
        "image": lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode(),
    }
    return environment.get_template(template).render(facts)


def with_news(page: str, news: str) -> str:
    """A copy of the report with a warning that depends on earlier runs, as no output of DVC may."""
    return page.replace("<!-- news -->", f'<p class="warning">{html.escape(news)}</p>', 1)
