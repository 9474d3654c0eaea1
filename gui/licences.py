"""Shows XPU Doctor's licence and, in a packaged app, those of the software that it carries."""

from importlib.metadata import distribution
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from ..core.knowledge import ASSETS
from .widgets import STRETCH, button, column, row

NOTICES = Path(ASSETS, "NOTICES.txt")


class LicencesDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Licences")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.text = QPlainTextEdit(readOnly=True)
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.text.setPlainText(_licences())
        self.setLayout(column(self.text, row(STRETCH, button("&Close", self.accept)), margin=16))
        self.resize(parent.size() * 0.85)


def _licences() -> str:
    if NOTICES.exists():
        return NOTICES.read_text(encoding="utf-8")
    return distribution("xpu-doctor").read_text("licenses/LICENSE") or "XPU Doctor is under the MIT licence."
