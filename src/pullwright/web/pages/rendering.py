"""Turns templates into replies. Every value is escaped, and a misspelt one is an error."""

import hashlib
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import jinja2
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup, escape

from pullwright.channels import registry as channels
from pullwright.core.text.plain import clip, count, duration, one_line
from pullwright.core.threads.events import AGENT_TOOLS
from pullwright.core.verdicts import headline
from pullwright.forges.registry import Forges
from pullwright.web.pages.assets import static
from pullwright.web.pages.markup import is_web_address, markdown

_UNITS = (("d", 86400), ("h", 3600), ("m", 60))


def money(usd: float | None) -> str:
    if usd is None:
        return "cost unknown"
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def ago(at: datetime) -> str:
    seconds = (datetime.now(UTC) - at).total_seconds()
    if seconds > 30 * 86400:
        return f"{at:%b} {at.day}, {at.year}"
    return next((f"{seconds // size:.0f}{unit} ago" for unit, size in _UNITS if seconds >= size), "just now")


def repository_name(key: str, forges: Forges) -> str:
    """As people write it on a forge. Else a folder's own name, or the end of a URL."""
    return forges.spelled(key) if forges.at(key) else "/".join(key.split("/")[-1 if key.startswith("/") else -2 :])


def ticks(text: str) -> Markup:
    """Our own messages mark commands with backticks. Nothing else in them is markup."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def version(html: str) -> str:
    return hashlib.sha256(html.encode()).hexdigest()[:12]


templates = jinja2.Environment(
    loader=jinja2.PackageLoader("pullwright.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals |= {"static": static, "AGENT_TOOLS": AGENT_TOOLS, "lead": headline, "channels": channels}
templates.tests["web_address"] = is_web_address
templates.filters |= {
    "ago": ago,
    "clip": clip,
    "counted": count,
    "duration": duration,
    "markdown": markdown,
    "money": money,
    "one_line": one_line,
    "repository": repository_name,
    "ticks": ticks,
    "sentence": lambda text: ticks(text[:1].upper() + text[1:]),
    "version": version,
}


def fragment(template: str, /, **values: Any) -> str:
    return templates.get_template(template).render(values)


def macro(template: str, name: str) -> Callable[..., Markup]:
    found: Callable[..., Markup] = getattr(templates.get_template(template).module, name)
    return found


def page(template: str, viewer: object, /, *, status: int = 200, **values: Any) -> HTMLResponse:
    """`viewer` is None for a stranger, who gets no navigation."""
    return HTMLResponse(fragment(template, viewer=viewer, **values), status, {"cache-control": "no-store"})


def see(path: str) -> RedirectResponse:
    """After a form has been carried out, so that a reload does not send it again."""
    return RedirectResponse(path, 303)
