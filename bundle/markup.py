"""HTML and SVG in which text stays text: all that is not a tag is escaped."""

from collections.abc import Iterable
from html import escape

from ..core.text import printable

INLINE = ("a", "span", "strong")


class Markup(str):
    """Already escaped."""


def tag(name: str, *children: str | Iterable[str], **attributes: object) -> Markup:
    """`class_` stands for `class`, and `aria_label` for `aria-label`."""
    parts = (part for child in children for part in ([child] if isinstance(child, str) else child))
    inside = "".join(part if isinstance(part, Markup) else escape(printable(part)) for part in parts)
    settings = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(printable(str(value)))}"'
        for key, value in attributes.items()
    )
    return Markup(f"<{name}{settings}>{inside}</{name}>" + "\n" * (name not in INLINE))
