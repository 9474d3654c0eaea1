"""A fix's lines in one of the user's files, between markers, so that they can be taken out again.

Each line stands alone, so a file stays valid whichever of them the user has changed.
"""

import re

from msgspec import Struct

from ..core.errors import UserError


class Edit(Struct, frozen=True):
    path: str
    lines: tuple[str, ...]
    skeleton: str = ""
    """What the file holds before its first block, if it has to be created."""
    before: str | None = None
    after: str | None = None
    """Patterns for the line next to which the block goes. By default it goes at the end."""
    executable: bool = False
    privileged: bool = False

    def _markers(self, fix_id: int) -> tuple[str, str]:
        name = f"XPU Doctor fix {fix_id}" + (", on leaving" if self.after else "")
        return f"# >>> {name} >>>", f"# <<< {name} <<<"

    def _block(self, fix_id: int) -> str:
        # The leading newline is ours too, so that a file whose last line has none comes back as it was.
        start, end = self._markers(fix_id)
        return "\n".join(["", start, *self.lines, end, ""])

    def is_in(self, text: str, fix_id: int) -> bool:
        return self._markers(fix_id)[0] in text

    def added_to(self, text: str, fix_id: int) -> str:
        if self.is_in(text, fix_id):  # One file under two names.
            return text
        at = len(text)
        if pattern := self.before or self.after:
            anchor = re.search(rf"^(?:{pattern}).*\n", text, re.M)
            if not anchor:
                raise UserError(f"{self.path} is not laid out as expected, so it is left alone.")
            at = anchor.start() if self.before else anchor.end()
        return text[:at] + self._block(fix_id) + text[at:]

    def removed_from(self, text: str, fix_id: int) -> str:
        """Whatever the user has written stays, even between the markers."""
        start, end = self._markers(fix_id)
        found = re.search(rf"(\r?\n)?{re.escape(start)}(.*?)(?:{re.escape(end)}(?:\r?\n)?|\Z)", text, re.S)
        if not found:
            return text
        ours = {"", *self.lines}
        inside = found[2].splitlines(keepends=True)
        if end not in found[0]:  # Without its end marker, the block reaches as far as our lines do.
            length = next(
                (n for n, line in enumerate(inside) if line.rstrip("\r\n") not in ours), len(inside)
            )
            kept = "".join(inside[length:])
        else:
            kept = "".join(line for line in inside if line.rstrip("\r\n") not in ours)
        head, tail = text[: found.start()], kept + text[found.end() :]
        joined = not head or not tail or head.endswith("\n") or tail.startswith(("\n", "\r\n"))
        return head + ("" if joined else found[1] or "\n") + tail
