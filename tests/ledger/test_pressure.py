import pytest

from sess.ledger.handover.due import asks_to_wrap_up


@pytest.mark.parametrize(
    "prompt",
    [
        "This is getting long",
        "ok, we should wrap up",
        "Let’s pick this up\nlater.",
        "We're running long — write a handover",
        "Save our progress",
        "wrap it up",
        "Summarize where we are so I can start a new session",
    ],
)
def test_wrapping_up_is_recognised(prompt):
    assert asks_to_wrap_up(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "Wrap up the result in a Promise",
        "This function is getting long; split it",
        "The worker should pick up later jobs first",
        "Make the game save progress after each level",
        "log line\n" * 200 + "we should wrap up\n" + "log line\n" * 200,
    ],
    ids=range(5),
)
def test_talk_about_code_is_not(prompt):
    assert not asks_to_wrap_up(prompt)
