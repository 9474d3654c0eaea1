"""A fix's lines in one of the user's files, between markers, so that they can be taken out again.

Each line stands alone, so a file stays valid whichever of them the user has changed.
"""

import re

from msgspec import Struct

from ..core.errors import UserError

OPENING, BATCH_OPENING = "# >>> ", "@rem [[[ "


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
    batch: bool = False
    """For cmd.exe, which has other comments and line ends."""

    def _markers(self, fix_id: int) -> tuple[str, str]:
        name = f"XPU Doctor fix {fix_id}" + (", on leaving" if self.after else "")
        if self.batch:
            return f"{BATCH_OPENING}{name} [[[", f"@rem ]]] {name} ]]]"
        return f"{OPENING}{name} >>>", f"# <<< {name} <<<"

    def _block(self, fix_id: int) -> str:
        # The leading newline is ours too, so that a file whose last line has none comes back as it was.
        start, end = self._markers(fix_id)
        return ("\r\n" if self.batch else "\n").join(["", start, *self.lines, end, ""])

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
        head, marked, rest = text.partition(start)
        if not marked:
            return text
        newline = "\r\n" if rest.startswith("\r\n") else "\n"  # An editor may have changed them all.
        head, ours, kept = head.removesuffix(newline), [*self.lines, end], list[str]()
        for line in re.findall(r".*\n|.+", rest.removeprefix(newline)):
            content = line.rstrip("\r\n")
            if content in ours:
                ours.remove(content)
            else:
                kept.append(line)
            if content == end or content.startswith((OPENING, BATCH_OPENING)):
                ours.clear()
        tail = "".join(kept)
        apart = not head or not tail or head.endswith("\n") or tail.startswith(("\n", "\r\n"))
        return head + ("" if apart else newline) + tail
