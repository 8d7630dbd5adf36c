from pathlib import Path

import pytest

from tests.support.resuming import BY_HAND, carries, handed_over, open_items, parked, taker


def test_two_carries_that_one_taker_holds_stay_two_pieces_of_work(repo):
    for label, field in (("login", "email"), ("signup", "name")):
        keys = f'---\nsess: 1\nkind: carry\nsession: "{len(label)}1111111"\n---\n'
        repo.commit(
            "Park", {f"SESSION-STATE/{label}-{len(label)}1111111.md": keys + BY_HAND.replace("email", field)}
        )
        repo.sess("resume", label)
    log = taker(repo)
    log.sess("resume", "login")
    assert list(open_items(log)) == ["Validate the email field"]
    log.sess("close", "--done", "--anyway", "--yes")
    assert [name.partition("-")[0] for name in carries(repo)] == ["signup"]
    assert "Validate the name field" in taker(repo).sess("resume", "signup").out


def test_a_handover_does_not_stand_for_a_carry_that_was_taken_after_it(repo):
    parked(repo).crash()
    author = handed_over(repo, request="Translate the help", path="help.txt")
    author.sess("resume", "add-retries-uploader")
    author.crash().path.unlink()
    log = taker(repo)
    log.sess("resume", author.label)
    log.sess("close", "--done", "--anyway", "--yes")
    assert carries(repo) == [f"add-retries-uploader-{author.id[:8]}.md"]


@pytest.mark.parametrize("whose", ["their own", "a carry", "a handover"])
def test_what_an_agent_takes_from_the_person_is_no_longer_theirs(repo, whose):
    if whose == "their own":
        repo.sess("note", "pending", "Add jitter to the backoff")
        repo.sess("close", "--yes")
    else:
        (parked if whose == "a carry" else handed_over)(repo)
        repo.sess("resume")
    repo.sess("note", "pending", "Water the plants", "--session", "none")
    log = taker(repo)
    log.sess("resume")
    assert "Add jitter to the backoff" in open_items(log)
    left = repo.sess("status", "--session", "none").out
    assert ("Add jitter" in left, "Water the plants" in left) == (False, True)


def test_words_typed_into_a_region_outlive_the_handover_that_replaces_it(repo):
    log = handed_over(repo)
    assert log.sess("handover", "--json").json["warnings"] == []
    edited = repo.read("HANDOVER.md").replace("## Next Action", "Ask ops first.\n\n## Next Action")
    repo.write("HANDOVER.md", edited)
    (warning,) = log.sess("handover", "--json").json["warnings"]
    assert Path(warning.partition("kept as ")[2]).read_text() == edited
