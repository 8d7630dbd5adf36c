"""Cards and carries as a person would write them."""

from sess.cards.grammar import parse_card

PLAN = "## Plan — 2026-03-02\n\n1. Write the parser.\n2. Wire it in.\n3. Update the docs."


def card(card_id, *blocks, summary="Login drops the redirect", logged="2026-03-01", area="`src/login.py`"):
    opening = (
        f"# {card_id} — {summary}\n\n"
        f"**Logged:** {logged} · **Source:** review\n"
        "**Problem:** After signing in, the user lands on the home page.\n"
        f"**Area:** {area}\n"
        "**Prior:** The form loses its query string."
    )
    return "\n\n".join([opening, *blocks]) + "\n"


def block(kind, text, date="2026-03-03"):
    return f"## {kind} — {date}\n\n{text}"


def parsed(*blocks, card_id="BUG-012"):
    return parse_card(card(card_id, *blocks), card_id, f"docs/work/{card_id}.md")


def card_file(card_id, *blocks, **fields):
    """As `Repo.commit` takes it."""
    return {f"docs/work/{card_id}.md": card(card_id, *blocks, **fields)}


def counter_readme(marks="`BUG-012` · `DEBT-003` · `GAP-000`"):
    return f"# Work\n\n**ID high-water mark:** {marks} — the last of each type.\n\nNotes follow.\n"


def carry(session="90cbabd7", *, keys="", read_first="`README.md`", state="The parser is written."):
    """With `session` None it has no frontmatter."""
    header = f'---\nsess: 1\nkind: carry\nsession: "{session}"\n{keys}---\n\n' if session else ""
    return (
        f"{header}# Carry — login\n\n## Anchor\n\nKeep the redirect.\n\n## Read first\n\n- {read_first}\n\n"
        f"## State\n\n{state}\n\n## Next step\n\nWire it in.\n\n## Watch-outs\n\nNone.\n"
    )
