"""Whose words a message in the person's role holds."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.agents.events import Message
from sess.agents.speakers import read_message

CONTEXT = "<any-new-wrapper>\nNever push.\n</any-new-wrapper>"


@pytest.mark.parametrize(
    "content",
    [
        f"{CONTEXT}\nFix it",
        f"Fix it\n\n{CONTEXT}",
        f"{CONTEXT}<editor_state>a.py</editor_state>Fix it",
        "# Files mentioned by the user:\n\n## a.png: /tmp/a.png\n\n## My request for Codex:\nFix it\n",
        "[[ ## user_query ## ]]\n\n@[System]:\nFix it",
        "## Guidelines:\nNever praise.\n## My request for Codex:\nFix it",
    ],
)
def test_wrappers_are_dropped_whatever_they_are_called(content):
    assert read_message(content) == Message("Fix it")


@pytest.mark.parametrize("content", [CONTEXT, "<cut_short>Never push.", ""])
def test_context_alone_is_no_message(content):
    assert read_message(content).text == ""


@pytest.mark.parametrize(
    "content",
    [
        'A peer wrote:\n<peer-mail from="qa">Port it</peer-mail>\nYour user did not type this.',
        '<channel source="chat">Port it</channel>',
        "<hand_off>\n<id>7</id>\n<input>Port it</input>\n</hand_off>",
    ],
)
def test_a_message_from_elsewhere_is_relayed(content):
    assert read_message(content) == Message("Port it", "relayed", typed="")


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ("Why is <my-button>Go</my-button> grey?", None),
        ("Explain this:\n<error_log>Never retry.</error_log>", "Explain this:"),
        ("<task>Port it</task>", ""),
        ("Implement the following plan:\n\n# Port it\n\nNever use tabs.", ""),
    ],
)
def test_what_the_person_brought_is_kept_but_only_prose_counts_as_typed(content, typed):
    assert read_message(content) == Message(content, typed=typed)


def test_a_block_that_the_client_vouches_for_is_the_request():
    assert read_message(CONTEXT, by_person=True) == Message(CONTEXT, typed="")


@given(st.text("ab é😀>/-*[]@\n\t"))
def test_prose_is_never_changed(prose):
    assert read_message(prose) == Message(prose.strip())
