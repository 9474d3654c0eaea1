"""Shows XPU Doctor's licence and, in a packaged app, those of the software that it carries."""

from importlib.metadata import distribution
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QFontDatabase, QTextCursor
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from ..core.knowledge import ASSETS
from .widgets import STRETCH, button, column, row

NOTICES = Path(ASSETS, "NOTICES.txt")
LINES_AT_ONCE = 1000


class LicencesDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Licences")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.text = QPlainTextEdit(readOnly=True)
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self._unshown = _licences().splitlines()
        self.setLayout(column(self.text, row(STRETCH, button("&Close", self.accept)), margin=16))
        self.resize(parent.size() * 0.85)
        self.text.setUndoRedoEnabled(False)
        self._show_more()
        self.text.moveCursor(QTextCursor.MoveOperation.Start)

    def _show_more(self) -> None:
        """There are tens of thousands of lines, and all at once would stall the window."""
        end = QTextCursor(self.text.document())
        end.movePosition(QTextCursor.MoveOperation.End)
        end.insertText("\n".join(self._unshown[:LINES_AT_ONCE]) + "\n")
        del self._unshown[:LINES_AT_ONCE]
        if self._unshown:
            QTimer.singleShot(0, self, self._show_more)


def _licences() -> str:
    if NOTICES.exists():
        return NOTICES.read_text(encoding="utf-8")
    return distribution("xpu-doctor").read_text("licenses/LICENSE") or "XPU Doctor is under the MIT licence."
