from pathlib import Path

import pytest

from sess.base.notices import take_warnings
from tests.support.claude_log import ClaudeLog
from tests.support.resuming import (
    BY_HAND,
    CARRY,
    KEYS,
    OPTIONS,
    carries,
    hand_over,
    handed_over,
    open_items,
    resume,
    summary_of,
    taker,
)


def test_two_carries_that_one_taker_holds_stay_two_pieces_of_work(repo):
    for label, field in (("login", "email"), ("signup", "name")):
        keys = KEYS.replace('"1', f'"{len(label)}')
        repo.commit(
            "Park", {f"SESSION-STATE/{label}-{len(label)}1111111.md": keys + BY_HAND.replace("email", field)}
        )
        repo.sess("resume", label)
    log = resume(taker(repo), "login")
    assert list(open_items(log)) == ["Validate the email field"]
    log.sess("close", "--done", "--anyway", "--yes")
    assert [name.partition("-")[0] for name in carries(repo)] == ["signup"]
    assert list(open_items(resume(taker(repo), "signup"))) == ["Validate the name field"]


def test_a_handover_does_not_stand_for_a_carry_that_was_taken_after_it(repo):
    repo.commit("Park", {"SESSION-STATE/login-11111111.md": KEYS + BY_HAND})
    author = handed_over(repo, request="Translate the help", path="help.txt")
    resume(author, "login")
    author.crash().path.unlink()
    log = resume(taker(repo), author.label)
    log.sess("close", "--done", "--anyway", "--yes")
    assert carries(repo) == [f"login-{author.id[:8]}.md"]


@pytest.mark.parametrize("whose", ["their own", "a carry", "a handover"])
def test_what_an_agent_takes_from_the_person_is_no_longer_theirs(repo, whose):
    if whose == "their own":
        repo.sess("note", "pending", "Add jitter to the backoff")
        repo.sess("close", "--yes")
    elif whose == "a carry":
        repo.commit("Park", {"SESSION-STATE/retry-11111111.md": CARRY})
        repo.sess("resume")
    else:
        resume(handed_over(repo), session="none")
    repo.sess("note", "pending", "Water the plants", "--session", "none")
    assert "Add jitter to the backoff" in open_items(resume(taker(repo)))
    left = repo.sess("status", "--session", "none").out
    assert ("Add jitter" in left, "Water the plants" in left) == (False, True)


def test_words_typed_into_a_region_outlive_the_handover_that_replaces_it(repo):
    log = handed_over(repo)
    hand_over(log)
    assert take_warnings() == []
    edited = repo.read("HANDOVER.md").replace("## Next Action", "Ask ops first.\n\n## Next Action")
    repo.write("HANDOVER.md", edited)
    (warning,) = log.sess("handover", "--json").json["warnings"]
    assert Path(warning.partition("kept as ")[2]).read_text() == edited


def test_an_edited_region_still_passes_on_the_options_of_its_question(repo):
    hand_over(ClaudeLog(repo).prompt("Fix the race").write("upload.py", "").reply(OPTIONS))
    repo.write("HANDOVER.md", repo.read("HANDOVER.md").replace("_None._", "- Use Postgres", 1))
    inherited = summary_of(resume(taker(repo)))
    assert "keeps the speed" in inherited.open_items[0].words
    assert "keeps the speed" in inherited.next_action
