"""What leaves the user's machine: copied text, and bundles."""

from ..bundle.identity import identity_of
from ..bundle.redaction import Redactor
from ..core.machine import Machine


def redacted_text(text: str) -> str:
    """For Copy buttons."""
    return Redactor(identity_of(Machine())).text(text)
