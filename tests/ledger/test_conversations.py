import random
from pathlib import Path

import pytest

from sess.agents.client import Live
from sess.agents.digest import Ask, Digest, Job, Turn
from sess.agents.events import Question
from sess.ledger.items.build import build_ledger
from sess.ledger.items.evidence import Evidence
from sess.ledger.state.item_ids import keep_item_ids
from sess.wording.prompts import read_prompt
from tests.support.conversations import Player, describe, holds, read_scripts

SCRIPTS = dict(read_scripts(Path(__file__).with_name("conversations.txt").read_text()))


def needs_git(script):
    return any(line.startswith(("commit", "card", "edit billing.py")) for line in script)


def false_claims(repo, script):
    player = Player(repo).play(*(line for line in script if line[0] != "="))
    ledger = player.situation().ledger if needs_git(script) else player.ledger()
    claims = [line[2:] for line in script if line[0] == "="]
    assert claims
    return [f"{claim}\n{describe(ledger)}" for claim in claims if not holds(claim, ledger)]


def test_the_ledger_of_each_conversation(repo):
    found = {name: false_claims(repo, script) for name, script in SCRIPTS.items() if not needs_git(script)}
    assert {name: claims for name, claims in found.items() if claims} == {}


@pytest.mark.parametrize("name", [name for name, script in SCRIPTS.items() if needs_git(script)])
def test_the_ledger_of_a_conversation_that_git_has_a_part_in(repo, name):
    assert false_claims(repo, SCRIPTS[name]) == []


@pytest.mark.parametrize("seed", range(4))
def test_only_the_record_keeps_earlier_work_open_and_ids_never_change(repo, seed):
    chance, player, ids = random.Random(seed), Player(repo), {}
    prompts = ["Add a cache", "Why is it slow?", "yes", "2", "fix it", "never mind", "Rename the totals"]
    replies = ["Done.", "Want me to push?", "Which one?", "Still to do:\\n- Docs", "Waiting on CI."]
    for _ in range(8):
        player.play(f"U: {chance.choice(prompts)}", *chance.sample(["edit", "read", "pass", "fail"], 2))
        player.play(chance.choice(["interrupt", *(f"A: {reply}" for reply in replies)]))
        for item in player.ledger().items:
            assert ids.setdefault(item.key, item.id) == item.id
    player.play("commit", "U: Write the manual for the importer", "edit manual.md", "A: Written.")
    ledger = player.situation().ledger
    assert [item.text for item in ledger.items if item.is_open and item.kind != "repository"] == []
    assert ledger.park_reason is None


def test_nothing_open_is_dropped_for_its_age(repo):
    player = Player(repo).play("U: Never touch the migrations.", "A: OK.")
    player.play("U: TODO: rotate the staging certificate", "A: Noted.")
    player.play("U: Port the billing module", "edit billing.py", "interrupt")
    for number in range(320):
        player.play(f"U: What does f{number} return?", "A: An integer.")
    ledger = player.situation().ledger
    assert holds("deferred certificate | in-progress billing", ledger), describe(ledger)
    assert ledger.instructions == ["Never touch the migrations."]


def test_notes_on_ids_that_the_release_gave_out_still_apply(repo):
    player = Player(repo).play("U: Build it", "edit", "A: Built.\\n\\nWhat's left:\\n- Write the manual")
    player.play("U: Update the footer", "edit footer.py", "A: Updated.")
    situation = player.situation()
    turn = situation.digest.turns[0].id
    released_keys = [f"left:{turn}:0", f"step:request:{turn}:1", f"deferred:{turn}:drop the old flag"]
    keep_item_ids(situation.workspace.store, situation.subject, released_keys)
    player.play("note pending R04", "note blocked R05", "note deferred R06")
    items = player.situation().ledger.items
    assert [(item.id, item.status, item.text) for item in items if item.noted] == [
        ("R04", "pending", "Write the manual"),
        ("R05", "blocked", 'A part of "Build it"'),
        ("R06", "deferred", "drop the old flag"),
    ]


def test_a_command_that_codex_stopped_waiting_for_is_open_only_while_codex_runs():
    job = Job("7", "shell", "git status", 1, command="git status", outlasted_wait=True)
    digest = Digest(jobs={job.id: job})
    assert build_ledger(Evidence(digest, str, str)).items == []
    running = Evidence(digest, str, str, live=Live(None, "idle", 0, None))
    assert [item.text for item in build_ledger(running).items] == ["`git status`"]


def test_a_message_answers_the_picker_that_codex_left_open():
    ask = Ask("a", 1, (Question("Which port?", "", (), False),), blocking=False)
    asking = Turn("1", "typed", 1, state="ended", reading=read_prompt("Add a server"), calls=1, asks=(ask,))
    answer = Turn("2", "typed", 2, state="ended", reading=read_prompt("port 8080"), files=("/app/server.py",))
    ledger = build_ledger(Evidence(Digest([asking, answer]), lambda _: "", lambda _: ""))
    assert holds("done Add a server", ledger) and holds("decision port 8080", ledger)
