import shutil
from pathlib import Path

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from sess.ledger.story import telling
from tests.support.conversations import Player, describe, holds, read_scripts

SCRIPTS = dict(read_scripts(Path(__file__).with_name("conversations.txt").read_text()))
STEPS = {name: [line for line in script if line[0] != "="] for name, script in SCRIPTS.items()}
PLAIN = [steps for steps in STEPS.values() if steps[0].startswith("U:")]
# Its list is cut out once the turn is old.
LONG_REPLY = "Built it. " * 40 + r"\nWhat's left:\n- Write the manual\n\n" + "It works well. " * 120
_BATCHES = 8  # A repository for each script would take most of the time.


@pytest.mark.parametrize("batch", range(_BATCHES))
def test_the_ledger_of_each_conversation(sandbox, repo, batch):
    faults = []
    for number, name in enumerate([*SCRIPTS][batch::_BATCHES]):
        place = repo if STEPS[name] in PLAIN else sandbox.repo(f"with-card-{number}")
        ledger = Player(place).play(*STEPS[name]).situation().ledger
        broken = [line for line in SCRIPTS[name] if line[0] == "=" and not holds(line[2:], ledger)]
        faults += [f"{name}: {broken}\n{describe(ledger)}"] if broken else []
    assert not faults, "\n\n".join(faults)


def test_a_story_told_from_its_checkpoint_is_the_one_told_afresh(repo, sandbox, monkeypatch):
    monkeypatch.setattr(telling, "_WORTH_CACHING", 1)

    @settings(max_examples=6, phases=[Phase.explicit, Phase.generate])  # Shrinking takes minutes.
    @example(PLAIN[:30], 10)
    @given(st.lists(st.sampled_from(PLAIN), min_size=8, max_size=24), st.integers(5, 30))
    def check(scripts, stride):
        player = Player(repo).play("U: Build it", "edit", f"A: {LONG_REPLY}")
        for number, step in enumerate(step for script in scripts for step in script):
            player.play(step)
            if number % stride == 0:
                player.situation()
        resumed = player.situation().ledger
        shutil.rmtree(sandbox.state / "cache/stories", ignore_errors=True)
        assert player.situation().ledger == resumed

    check()


@pytest.mark.parametrize("shift", range(3))
def test_what_matters_outlives_the_turns_that_a_long_session_drops(repo, shift):
    def chatter(first):
        for n in range(first, first + 70):
            player.play(f"U: Rename field{n}, it is only noise", "A: Renamed. Want me to commit?", "U: yes")
            player.play("read", "interrupt", "U: go on", "run 0: git commit -m x", "A: Committed.")

    def kept(ledger):
        return {item.text: (item.id, item.status) for item in ledger.items if "field" not in item.text}

    player = Player(repo).play("U: Add a store", "edit", "A: Added.")
    player.play(
        "U: Fix the parser", "edit", "fail", "A: Changed it.", "U: Tidy the lexer", "pass", "A: Tidied."
    )
    player.play("U: Add a cache", "edit", "A: Added. Shall I time a run?", "U: later", "A: OK.")
    player.play("U: Add auth", "A: JWT or cookies?", "U: cookies", "edit", "A: Added.")
    player.play(
        "U: Port the billing module", "edit", "interrupt", "U: Update the footer", "edit", "A: Updated."
    )
    player.play("U: Remind me to rotate the staging keys.", "A: Will do.")
    before = kept(player.situation().ledger)
    player.play("U: Never touch the migrations.", "A: OK.", "U: Don't push to main.", "A: OK.")
    player.play(*["U: Which field is the key?", "A: The first."] * shift)
    chatter(0)
    player.play("U: Use pnpm, not npm.", "A: Understood.", "U: You can push to main now.", "A: OK.")
    player.play(f"U: Never print ghp_{'a1B2' * 9} in a log.", "A: OK.")
    chatter(100)
    situation = player.situation()
    after = kept(situation.ledger)
    assert situation.digest.dropped_turns > 100
    assert situation.ledger.instructions == [
        "Never touch the migrations.",
        "Use pnpm, not npm.",
        "Never print [redacted] in a log.",
    ]
    assert holds("decision cookies", situation.ledger)
    lasting = {text: was for text, was in before.items() if was[1] != "done" or text in after}
    assert {text: after.get(text) for text in lasting} == lasting
    assert after["Port the billing module"][1] == "in-progress" and after["Time a run"][1] == "deferred"
    assert after["Rotate the staging keys"][1] == "deferred"
