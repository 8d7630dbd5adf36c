import pytest

from tests.support import cards
from tests.support.claude_log import ClaudeLog


@pytest.fixture
def log(repo):
    repo.commit("Add calc", {"calc.py": "def add(a, b):\n    return a - b\n"})
    return ClaudeLog(repo)


def report(log, *flags):
    return log.repo.sess("status", "--json", "--session", log.id, *flags).json


def work(log, *flags):
    items = report(log, *flags)["items"]
    return [(item["status"], item["text"]) for item in items if item["workstream"] != "Repository"]


def fixed(log, reply="Fixed the sign."):
    return log.prompt("Fix the add bug").edit("calc.py", "a - b", "a + b").reply(reply)


def test_text_has_the_shape_of_the_ledger_and_no_escape_codes(log):
    fixed(log).prompt(
        "Add a \x1b]0;owned\x07\x1b[31msubtract\x1b[0m \u202efunction. Never touch the migrations."
    ).write("sub.py", "").interrupt()
    assert log.repo.sess("status").out.split("\n", 2)[2] == (
        "\nOutcome so far\n1 done and 1 in progress; last finished: fix the add bug.\n"
        "\nWork\n✅ [done] R01 Fix the add bug\n  Changed `calc.py`\n"
        "🔄 [in-progress] R02 Add a subtract function\n"
        "  Interrupted at: writing sub.py\n"
        "\nStanding instructions\n- Never touch the migrations.\n"
        "\nRepository\n⏳ [pending] R03 Commit 2 uncommitted files: `calc.py` and `sub.py`\n"
        "On main, 2 dirty files\n  mine    calc.py (modified)\n  mine    sub.py (new)\n"
        "\nNext move\nResume R02 where it was interrupted.\n"
    )


def test_a_question_is_shown_with_its_options_and_its_answer_is_a_decision(log):
    log.prompt("Add storage").reply(
        "1. **Postgres** with a pool\n\n2. SQLite on disk\n\nWhich store do you want?"
    )
    shown = log.repo.sess("status", "--view", "decisions").out
    assert "R02 Which store do you want?\n  │ 1. **Postgres** with a pool\n  │ 2. SQLite on disk\n" in shown
    assert "R01" not in shown
    log.prompt("2").write("db.py", "").reply("Added.")
    status = report(log, "--view", "open")
    assert {item["workstream"] for item in status["items"]} == {"Repository"}
    assert status["decisions"] == [
        {"text": "Which store do you want? → SQLite on disk", "why": "", "rejected": ["Postgres with a pool"]}
    ]


def test_a_running_turn_has_ended_for_its_own_call_and_a_crash_interrupts_it(log):
    log.prompt("Fix the add bug").edit("calc.py", "a - b", "a + b").go_live("busy")
    assert report(log)["items"][0]["detail"] == "Now editing calc.py"
    assert log.sess("status", "--json").json["items"][0]["status"] == "done"
    log.crash()
    assert report(log)["items"][0]["detail"] == "Interrupted at: editing calc.py"


def test_ids_survive_new_turns_compaction_and_a_lost_cache(log, sandbox):
    fixed(log)
    seen = {item["text"]: item["id"] for item in report(log)["items"][:1]}
    for number in range(3):
        log.prompt(f"Write part{number} of module{number}").write(f"p{number}.py", "").reply("Written.")
        if number == 1:
            log.compact()
            for item in report(log)["items"]:
                assert seen.setdefault(item["text"], item["id"]) == item["id"]
    warm = report(log)["items"]
    sandbox.run("rm", "-r", sandbox.state / "cache")
    assert report(log)["items"] == warm
    assert len({item["id"] for item in warm}) == len(warm) == 5


def test_delta_is_what_changed_since_a_printed_status(log):
    log.prompt("Fix the add bug").interrupt()
    assert work(log, "--view", "delta") == [("in-progress", "Fix the add bug")]
    assert work(log, "--view", "delta") == []
    log.prompt("continue").edit("calc.py", "a - b", "a + b").reply("Fixed.")
    log.repo.sess("handover", "--stdout")
    assert work(log, "--view", "delta") == [("done", "Fix the add bug")]


def test_a_card_lends_its_plan_and_its_name(log):
    card = "# BUG-012 — Sums are wrong\n## Plan\n1. Flip the sign\n2. Test it\n## Progress\nStep 1 landed."
    log.repo.commit("Log a card", {"docs/work/BUG-012.md": card})
    log.prompt("Work on BUG-012").interrupt()
    assert work(log)[1:] == [("done", "Flip the sign"), ("pending", "Test it")]
    assert {item["workstream"] for item in report(log)["items"]} == {"BUG-012 Sums are wrong"}


def test_with_no_session_it_reports_the_repository(repo):
    repo.add_remote()
    repo.commit("Unpushed", {"a.txt": "a"})
    repo.write("README.md", "changed")
    side = repo.worktree("side")
    status = repo.sess("status", "--json").json
    assert status["session"] is None
    assert [item["text"] for item in status["items"]] == [
        "Commit 1 uncommitted file: `README.md`",
        "Push 1 commit to `origin/main`",
    ]
    assert (status["repo"]["ahead"], status["repo"]["pr_lookup"]) == (1, "not-applicable")
    assert [each["path"] for each in status["repo"]["worktrees"]] == [str(repo.path), str(side.path)]


def test_reading_leaves_every_byte_as_found(log):
    fixed(log)
    (log.repo / "README.md").touch()
    before = log.repo.snapshot()
    for command in ("status", "handover --stdout", "handover --check", "note --list"):
        log.repo.sess(*command.split())
    assert log.repo.snapshot() == before


def test_a_terminal_gets_whole_words_and_a_pipe_gets_whole_lines(sandbox, repo):
    text = "Rename the configuration loader and `make test` after moving everything around"
    repo.sess("note", "pending", text)
    assert text in repo.sess("status").out
    pane = sandbox.tmux.open("sh", "-c", "sess status; cat", cwd=repo.path, width=58)
    assert "configuration loader and\n   `make test` after" in pane.wait_for("Next move")


def test_a_cards_next_step_is_advised_only_until_it_is_taken(log):
    progress = cards.block("Progress", "Step 1 done. Next: wire it in.")
    log.repo.commit("Log a card", cards.card_file("BUG-012", cards.PLAN, progress))
    log.prompt("What is left on BUG-012?").reply("Two steps.")
    assert report(log)["next_move"] == "Wire it in (BUG-012)."
    log.prompt("Wire it in").write("wiring.py", "").reply("Wired.")
    assert "update the docs" in report(log)["next_move"]


def test_taking_back_ones_own_carry_brings_back_its_next_step(repo):
    repo.sess("close", "--park", "--next", "Write the redirect test", "--yes")
    repo.sess("resume")
    assert repo.sess("status", "--json").json["next_move"] == "Write the redirect test."


def test_after_a_park_the_next_move_is_to_resume_until_the_carry_is_taken(log, repo):
    fixed(log)
    repo.sess("close", "--session", log.id, "--next", "Write the redirect test", "--yes")
    repo.write("notes.txt", "mine")
    assert repo.sess("status", "--json").json["next_move"] == "Run `sess resume` to take up the parked work."
    repo.sess("resume")
    status = repo.sess("status").out
    assert "; your own\n" in status
    assert status.endswith("Write the redirect test.\n")


def test_a_session_that_began_with_an_opener_is_titled_by_the_work_that_it_resumed(log, repo):
    fixed(log)
    opener = repo.sess("handover", "--json", "--session", log.id).json["opener"]
    ClaudeLog(repo).prompt(opener).reply("Ready.")
    assert [row["name"] for row in repo.sess("find", "ready", "--json").json] == ["Resume fix-add-bug"]


def test_a_long_request_is_whole_in_the_json_and_pointed_to_in_the_text(log):
    orders = [f"{number}. Add the endpoint for report number {number}" for number in range(1, 15)]
    log.prompt("Do these:\n" + "\n".join(orders)).write("one.py", "").interrupt()
    item = report(log)["items"][0]
    assert len(item["text"]) <= 200 and item["detail"].startswith("Interrupted at: writing one.py. ")
    whole = f"{item['text'].removesuffix('…')} {item['detail'].partition('.py. ')[2]}"
    assert whole == "Do these: " + " ".join(orders)
    assert "`sess show R01` prints the rest." in log.repo.sess("status").out


def test_a_long_session_lists_its_newest_finished_items_and_says_so(log):
    for number in range(23):
        log.prompt(f"Write part{number}").bash("make").reply("Written.")
    text = log.repo.sess("status").out
    assert "3 earlier finished items; `sess status --json` lists all\n✅ [done] R04 Write part3" in text
    assert len(work(log)) == 23


def test_a_long_list_of_files_is_cut_and_other_worktrees_are_named(repo):
    repo.worktree("side")
    for number in range(17):
        repo.write(f"file{number}.txt", "")
    printed = repo.sess("status").out
    assert "  and 2 more; --json lists them\n" in printed
    assert "Other worktrees: " in printed and "(side)" in printed
