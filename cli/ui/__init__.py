"""`sess ui`, and the other screens that Textual draws. Only the modules beside this one import Textual."""

from sess.base.errors import UsageError
from sess.cli.options import Common
from sess.cli.prompts import can_prompt


def command(common: Common) -> int:
    """Watch, read and answer every session on one board.

    The last line of the board names its keys. It needs a terminal.

    Example: sess ui
    """
    if not can_prompt(common):
        raise UsageError("The board needs a person at a terminal.", "`sess list` prints the same sessions.")
    from sess.cli.ui.board import Board
    from sess.cli.ui.terminal import run_screen

    return run_screen(Board(common.settings()))
