"""Carries as people type them."""

import pytest

from sess.ledger.files.parse import CARRY_SLOTS, conflict_line, parse_document
from tests.support.cards import carry

TEXTS = ("the login form", "README.md", "half built", "Validate the email", "sessions expire")


def typed(form):
    return "\n\n".join(form.format(*pair) for pair in zip(CARRY_SLOTS, TEXTS, strict=True))


def summary(text):
    return parse_document(text, "carry.md").summary


CLEAN = typed("## {}\n\n{}")


@pytest.mark.parametrize(
    "text",
    [
        *map(typed, ("- **{}:** {}", "- {}: {}", "__{}:__ {}", "*{}:* {}", "1. **{}** — {}", "  **{}**: {}")),
        *map(typed, ("## {}: {}", "#{}\n{}", "# {}\n{}", "{}\n{}", "{}： {}")),
        typed("{}: {}").replace("Watch-outs", "Watch outs").replace("Next step", "NEXT STEPS"),
        f"# Carry\n\n{CLEAN}",
        CLEAN.replace("sessions expire", "### Why the next step is risky\n\nsessions expire"),
    ],
)
def test_the_slots_in_any_dress(text):
    assert summary(text) == summary(CLEAN)


def test_a_quoted_heading_opens_no_slot():
    assert summary(f"{CLEAN}\n\n> ## Next step\n> Drop the table").next_action == "Validate the email"


def test_a_list_item_under_a_slot_opens_no_other():
    assert summary(typed("**{}:** {}") + "\n- State: it is cached").watch_outs[-1] == "State: it is cached"


@pytest.mark.parametrize(
    "updated", ["2026/03/21 9:30", "21 March 2026, 09:30", "2026-03-21 09:30 UTC", "“2026-03-21 11:30 +0200”"]
)
def test_frontmatter_as_people_type_it(updated):
    text = carry(keys=f"updated: {updated}\nbranch:main\ncards: [bug-012]\n")
    header = parse_document(text.replace('"90cbabd7"', "“90cbabd7”"), "carry.md").header
    assert (header.session, header.branch, header.cards) == ("90cbabd7", "main", ("BUG-012",))
    assert header.written_at == 1774085400


def test_a_quoted_conflict_is_no_conflict():
    markers = "<<<<<<< a\n=======\n>>>>>>> b"
    assert (conflict_line(f"```\n{markers}\n```"), conflict_line(f"\n{markers}")) == (None, 2)
