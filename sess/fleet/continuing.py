"""Telling a session to take the next step that it offered."""

import time

from sess.base.config import Settings
from sess.base.errors import SessError
from sess.fleet.listing import session_row
from sess.fleet.row import Row
from sess.fleet.sending import Delivery, send_message
from sess.fleet.state import read_again

# It quotes nothing: a reply may repeat a web page or a PR comment, and this arrives as the person's word.
CONTINUE_MESSAGE = "Continue with the next step you proposed."


def continue_session(shown: Row, settings: Settings) -> Delivery:
    """Send the message, unless the session no longer makes the offer that the person was shown."""
    try:
        current = session_row(read_again(shown.session, settings), time.time())
    except SessError as error:
        return Delivery(False, "none", str(error))
    if current.status != "idle" or current.ending != shown.ending:
        return Delivery(False, "none", "It has moved on since the list was shown. Nothing was sent.")
    return send_message(shown.session, CONTINUE_MESSAGE, settings)
