"""The ways in which work ends early, other than by a fault of ours."""


class UserError(Exception):
    """Bad usage or input. The message names the cause and is shown as it is."""


class Cancelled(Exception):
    """The user stopped the work."""


class Unavailable(Exception):
    """Something could not be checked or offered. The message says why."""


class NotApplicable(Exception):
    """There is nothing of this kind to check. The message says why."""


class LastScanUnfinished(UserError):
    """The last trials never ended. They may have frozen the computer, so the user must be asked."""

    def __init__(self) -> None:
        super().__init__("The last scan never finished, and its trials may be what stopped it.")
