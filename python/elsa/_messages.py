"""Sends the library's messages to `logging`, and its progress to a terminal or a notebook."""

import atexit
import logging
import sys

from . import _core

_logger = logging.getLogger("elsa")
_show_progress = True
_shown = 0


def set_progress(show: bool) -> None:
    """Turns progress bars on or off. Where there is no terminal or notebook, progress is logged at level INFO."""
    global _show_progress
    _show_progress = show


def _show_status(text: str) -> bool:
    global _shown
    if not _show_progress or sys.stderr is None or not ("ipykernel" in sys.modules or sys.stderr.isatty()):
        return False
    sys.stderr.write("\r" + text.ljust(_shown) + ("" if text else "\r"))
    sys.stderr.flush()
    _shown = len(text)
    return True


def _log(level: int, message: str) -> None:
    if _shown and _logger.isEnabledFor(level):
        _show_status("")
    _logger.log(level, "%s", message)


def connect() -> None:
    _core.connect(_log, _show_status)
    atexit.register(_core.disconnect)
