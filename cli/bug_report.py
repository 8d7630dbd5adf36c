"""Saving the traceback of a bug, for the person to report."""

import sys
import traceback

from sess import __version__
from sess.base.errors import SessError
from sess.base.files import write_atomic
from sess.base.state import Store
from sess.base.text import safe

ERROR_LOG = "error.log"


def log_bug(error: Exception) -> str:
    """Write the traceback to the state folder, and return a sentence that says how to report it."""
    report = f"sess {__version__}, Python {sys.version}\n{''.join(traceback.format_exception(error))}"
    try:
        path = Store().writable() / ERROR_LOG
        write_atomic(path, safe(report), mode=0o600)
    except SessError:
        return "Set SESS_STATE_DIR to a writable folder and run it again to get a log to report."
    return f"Please report it, with {path}."
