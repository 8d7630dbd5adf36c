"""What a successor reads: each thing once, and by a name that says something."""

from msgspec.structs import replace

from sess.ledger.handover.snapshots import header_for
from sess.ledger.handover.summary import summarise
from sess.ledger.handover.write import render_handover
from tests.support.claude_log import ClaudeLog
from tests.support.resuming import open_items, situation_of, summary_of


def handover(log, **changes):
    situation = situation_of(log)
    summary = replace(summarise(situation), **changes)
    return render_handover(header_for("handover", situation, summary), summary)


def requests(log):
    return [item.text for item in situation_of(log).ledger.items if item.kind == "request"]


def test_the_next_action_makes_sense_alone_and_a_given_one_is_kept_as_it_is(repo):
    log = ClaudeLog(repo).prompt("Cache the price list").write("cache.py", "").bash("pytest", code=1)
    log.reply("It fails.")
    summary = summary_of(log)
    assert "Cache the price list" in summary.next_action
    assert f"## Next Action\n\n{summary.next_action}\n" in handover(log)
    assert summary.opener.endswith("then run `pytest` and fix what fails, to finish that item.")
    assert summary.opener.count("Cache the price list") == 1
    given = 'Ask Dana about "Cache the price list". The reply ended: "no budget", so wait'
    assert f"## Next Action\n\n{given}\n" in handover(log, next_action=given)


def test_a_bare_request_to_commit_is_named_with_its_commit(repo):
    log = ClaudeLog(repo).prompt("Cache the price list").write("cache.py", "").reply("Cached.")
    log.prompt("commit").bash('git commit -m "Cache prices"', "[main 1a2b3c4] Cache prices").reply("Done.")
    assert summary_of(log).completed[-1] == 'Commit (committed "Cache prices")'
    assert situation_of(log).ledger.outcome.endswith('last finished: commit (committed "Cache prices").')


def test_a_prompt_that_was_typed_twice_is_quoted_before_both_replies(repo):
    log = ClaudeLog(repo)
    for reply in ("Two are stale.", "One is stale."):
        log.prompt("List the stale flags").bash("ls").reply(reply)
    assert handover(log).count("> List the stale flags") == 2


def test_long_texts_are_named_by_the_sentence_that_matters(repo):
    background = "The supplier changes its price list every night, and the import then times out. " * 3
    log = ClaudeLog(repo).prompt(f"Cache the supplier price list. {background}").write("cache.py", "")
    log.ask(f"{background}May I skip the old rows?", ["Skip", "Keep"])
    assert summary_of(log).topic == "Cache the supplier price list"
    assert "May I skip the old rows?" in open_items(log)


def test_an_invitation_does_not_hide_the_next_request_and_a_bare_yes_continues_it(repo):
    log = ClaudeLog(repo).prompt("Pull the latest changes").bash("git pull")
    log.reply("Pulled. What would you like to work on?").prompt("Cache the price list")
    log.write("cache.py", "").reply("The cache is ready to ship.\n\nProceed?").prompt("yes").write("v", "2")
    assert requests(log.reply("Shipped.")) == ["Pull the latest changes", "Cache the price list"]


def test_later_work_inside_a_moved_folder_settles_the_interrupted_move(repo):
    log = ClaudeLog(repo).prompt("Rename the lib folder").bash("mv lib core").interrupt()
    log.prompt("Write the changelog").write("CHANGELOG.md", "").reply("Written.")
    log.prompt("Add a core helper").write("core/helper.py", "").reply("Added.")
    assert open_items(log) == {}
