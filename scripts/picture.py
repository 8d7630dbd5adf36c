"""The README's pictures: the real `sess` on a tmux screen, drawn as SVG. `make docs` writes them."""

import io

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tests.support.claude_log import ClaudeLog

_THEME = TerminalTheme(
    background=(21, 27, 35),
    foreground=(209, 215, 224),
    normal=[
        (21, 27, 35),
        (255, 123, 114),
        (86, 211, 100),
        (227, 179, 65),
        (121, 192, 255),
        (210, 168, 255),
        (86, 212, 221),
        (209, 215, 224),
    ],
    bright=[(110, 118, 129), *[(255, 255, 255)] * 7],
)
# rich's own template loads a font from the network.
_TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" role="img" xmlns="http://www.w3.org/2000/svg">
<style>
text {{ font-family: Menlo, Consolas, "DejaVu Sans Mono", monospace; font-size: {char_height}px }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}{matrix}</g>
</svg>
"""
_CART = "def total(prices):\n    amount = sum(prices)\n    return int(amount * 100) / 100\n"


def picture(command, screen):
    """Return the SVG of a screen that was captured with its escape codes."""
    text = Text.from_ansi(screen.rstrip("\n"))
    width = max(line.cell_len for line in text.split())
    console = Console(file=io.StringIO(), record=True, width=width)
    console.print(text, no_wrap=True)
    return console.export_svg(title=command, theme=_THEME, code_format=_TEMPLATE, unique_id="sess")


def _shop(sandbox):
    """Return a repository with a remote, and a session in it that has fixed a bug."""
    repo = sandbox.repo("shop", {"cart.py": _CART})
    repo.add_remote()
    log = ClaudeLog(repo, name="cart-rounding").prompt("Fix the rounding of the cart's total")
    log.edit("cart.py", "int(amount * 100) / 100", "round(amount, 2)")
    log.write("test_cart.py", "from cart import total\n\nassert total([0.1, 0.19]) == 0.29\n")
    log.bash("python3 -m pytest", "1 passed")
    repo.write("notes.txt", "Ask about free shipping.\n")
    return repo, log.reply("The total is now rounded, not cut off.")


def open_pick(sandbox):
    repo, _ = _shop(sandbox)
    pane = sandbox.tmux.open("sess", "close", cwd=repo.path, width=100, height=24)
    pane.wait_for("round(amount, 2)")
    return pane


def open_board(sandbox):
    repo, finished = _shop(sandbox)
    finished.go_live()

    def session(name, request):
        return ClaudeLog(repo.worktree(name), name=name).prompt(request)

    asking = session("discount-codes", "Add discount codes").write("discounts.py", "CODES = {}\n")
    asking.say("A code now takes a percentage off the total. It still needs a place to live.")
    asking.ask("Where should the codes be stored?", ["In Postgres", "In a YAML file"])
    asking.go_live("waiting", "input needed")
    session("search-index", "Index the products").reply("Indexed. Want me to add the tests?").go_live()
    session("release-notes", "Draft the notes").reply("Drafted.\n\nWAITING: the legal review").go_live()
    busy = session("slow-checkout", "Find out why the checkout is slow")
    busy.call("Bash", permitted=True, command="make profile")
    busy.go_live("busy")
    session("csv-export", "Export the orders as CSV").write("export.py", "import csv\n").interrupt()
    session("login-typo", "Find the typo on the login page").reply("It is in the page's title.")
    pane = sandbox.tmux.open("sess", "ui", cwd=repo.path, width=100, height=22)
    pane.wait_for("login-typo")
    if "› discount-codes" not in pane.screen():
        pane.press("Down")
    pane.wait_for("a place to live")
    return pane
