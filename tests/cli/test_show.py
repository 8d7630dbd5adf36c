import pytest

from tests.support.claude_log import ClaudeLog

TOKEN = "ghp_" + "a1B2" * 9
LONG = "Here is the whole story.\n\n" + "One more detail. " * 2000 + "The end."


@pytest.fixture
def log(repo):
    log = ClaudeLog(repo).prompt(f"Add the report with {TOKEN}").write("report.py", "R = 1\n")
    log.bash("pytest", "3 passed").reply(LONG)
    return log.prompt("Add the export").say("I begin \x1b[31mnow.").write("export.py", "E = 1\n").interrupt()


def test_an_items_turns_are_printed_whole_and_masked(log, repo):
    (turn,) = repo.sess("show", "r1", "--json").json["turns"]
    assert (turn["n"], turn["reply"], turn["files"]) == (1, LONG, ["report.py"])
    assert turn["checks"] == [{"command": "pytest", "passed": True}]
    assert turn["prompt"].startswith("Add the report with ") and TOKEN not in turn["prompt"]


def test_the_last_turn_is_the_default_and_others_are_chosen_by_number(log, repo):
    printed = repo.sess("show").out
    assert "> Add the export" in printed and "> I begin now." in printed and "interrupted" in printed
    assert "report" not in printed
    assert [turn["n"] for turn in repo.sess("show", "--last", "9", "--json").json["turns"]] == [1, 2]
    assert "The end." in repo.sess("show", "--turn", "1").out


def test_a_picker_and_a_plan_are_part_of_their_turn(repo):
    log = ClaudeLog(repo).prompt("Add auth")
    log.ask("Which kind?", ["JWT", "Cookies"], "Cookies")
    log.plan("# Safer login", True)
    printed = repo.sess("show").out
    assert "> Which kind?\n> - JWT" in printed and "in the picker:\n> Cookies" in printed
    assert "Plan:\n> # Safer login" in printed


def test_what_cannot_be_shown_says_why(log, repo):
    assert "the session has 2 turns" in repo.sess("show", "--turn", "3", code=1).err
    assert "There is no item `R99`" in repo.sess("show", "R99", code=1).err
    assert "Give only one" in repo.sess("show", "R01", "--last", "2", code=2).err
    assert "no agent session" in repo.sess("show", "--session", "none", code=1).err
