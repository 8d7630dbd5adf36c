import re
import shutil

import pytest

from sess.base.errors import SessError
from sess.base.notices import take_warnings
from sess.closeout.moves.prune import after_close
from sess.ledger.workspace import open_workspace
from sess.repo.git import Git
from sess.repo.landed import find_landings
from tests.support.integration import branch, every_byte, plan_of, rows_of, run, squash, undo


def text(**lines):
    """Thirty lines, of which `l5="x"` replaces the fifth."""
    return {"app.txt": "".join(lines.get(f"l{number}", f"line {number}") + "\n" for number in range(1, 31))}


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(files=text() | {".gitignore": ".env\n"})


def prunes(repo):
    return {name: row for name, row in rows_of(repo).items() if row.kind == "prune"}


def merged(repo, name="fix"):
    tip = branch(repo, name, {f"{name}.txt": "work\n"})
    repo.git("merge", "-q", name)
    return tip


def two_steps(repo):
    return branch(repo, "fix", text(l5="five"), text(l5="five", l20="twenty"))


def squashed_then_edited(repo):
    squash(repo, "fix")
    repo.commit("Reword", text(l5="FIVE", l20="twenty"))


def squashed_after_nearby_change(repo):
    repo.commit("Change a neighbour", text(l7="seven"))
    squash(repo, "fix")


def rebased_then_edited(repo):
    repo.commit("Move on", {"other.txt": "x\n"})
    repo.git("cherry-pick", "main..fix")
    repo.commit("Reword", text(l5="FIVE", l20="twenty"))


def merge_commit(repo):
    repo.git("merge", "-q", "--no-ff", "--no-edit", "fix")


def squashed_after_taking_main_in(repo):
    repo.commit("Move on", {"other.txt": "x\n"})
    repo.git("checkout", "-q", "fix")
    repo.git("merge", "-q", "--no-edit", "main")
    repo.git("checkout", "-q", "main")
    squash(repo, "fix")


@pytest.mark.parametrize(
    ("land", "proof"),
    [
        (merge_commit, "ancestor of main"),
        (squashed_then_edited, "squashed into main as"),
        (squashed_after_nearby_change, "would change nothing"),
        (squashed_after_taking_main_in, "would change nothing"),
        (rebased_then_edited, "rebased onto main"),
    ],
)
def test_landed_branch_is_ticked_with_its_proof_and_detection_writes_nothing(repo, land, proof):
    two_steps(repo)
    land(repo)
    before = every_byte(repo)
    row = prunes(repo)["prune:fix"]
    assert row.default
    assert proof in row.evidence
    assert every_byte(repo) == before


def reverted(repo):
    repo.git("revert", "--no-edit", squash(repo, "fix"))


def reverted_then_edited(repo):
    reverted(repo)
    repo.commit("Go on", text(l12="twelve"))


def reverted_after_nearby_change(repo):
    squash(repo, "fix")
    repo.commit("Change a neighbour", text(l5="five", l7="seven", l20="twenty"))
    repo.commit("Take it back", text(l7="seven"))


def half_landed(repo):
    repo.git("cherry-pick", "fix~1")


def landed_with_other_indentation(repo):
    repo.commit("Nearly", text(l5="  five", l20="twenty"))


def same_lines_elsewhere(repo):
    repo.commit("Elsewhere", text(l10="five", l28="twenty"))


def continued_after_squash(repo):
    squash(repo, "fix")
    repo.git("checkout", "-q", "fix")
    repo.commit("More", {"more.txt": "more\n"})
    repo.git("checkout", "-q", "main")


@pytest.mark.parametrize(
    "history",
    [
        reverted,
        reverted_then_edited,
        reverted_after_nearby_change,
        half_landed,
        landed_with_other_indentation,
        same_lines_elsewhere,
        continued_after_squash,
    ],
)
def test_branch_with_work_that_main_lacks_is_not_proven_to_have_landed(repo, history):
    two_steps(repo)
    history(repo)
    assert find_landings(Git(repo.path), repo / ".git", [repo.head("fix")], repo.head()) == {}


def test_different_binary_content_or_mode_is_not_taken_for_a_squash(repo):
    branch(repo, "logo", {"logo.png": b"\0one"})
    repo.git("checkout", "-q", "-b", "mode")
    (repo / "app.txt").chmod(0o755)
    repo.commit("Make it executable")
    repo.git("checkout", "-q", "main")
    repo.commit("Another logo", {"logo.png": b"\0two"} | text(l1="one"))
    assert prunes(repo) == {}


def test_pushed_unmerged_branch_whose_upstream_is_gone_is_not_offered(repo):
    repo.add_remote()
    for name in ("pushed", "gone"):
        branch(repo, name, {"new.txt": name})
        repo.git("push", "-q", "-u", "origin", name)
    repo.git("push", "-q", "origin", ":gone")
    assert prunes(repo) == {}


def test_branches_without_work_of_their_own_are_not_offered(repo):
    repo.git("branch", "fresh")
    repo.git("branch", "caught-up")
    branch(repo, "cancels-out", {"x.txt": "x\n"}, {"x.txt": None})
    branch(repo, "merged-nothing", {"y.txt": "y\n"}, {"y.txt": None})
    repo.git("merge", "-q", "--no-ff", "--no-edit", "merged-nothing")
    repo.git("branch", "cut-from-a-merged-one", "merged-nothing")
    branch(repo, "abandoned", {"z.txt": "z\n"})
    repo.commit("Move on", {"other.txt": "x\n"})
    repo.git("branch", "-f", "abandoned", "main")
    repo.git("fetch", "-q", ".", "main:caught-up")
    assert prunes(repo) == {}


def test_without_a_reflog_only_a_branch_that_a_merge_brought_in_is_offered(repo):
    repo.git("branch", "fresh")
    two_steps(repo)
    merge_commit(repo)
    shutil.rmtree(repo / ".git/logs")
    assert list(prunes(repo)) == ["prune:fix"]


def test_long_lived_and_current_branches_are_not_offered(repo):
    for name in ("develop", "release/1.0", "current", "staging"):
        merged(repo, name)
    repo.git("checkout", "-q", "current")
    assert list(prunes(repo)) == ["prune:staging"]
    repo.write(".sess.toml", '[branches]\nlong_lived = ["develop", "release/*", "stag*"]\n')
    assert prunes(repo) == {}


@pytest.mark.parametrize("how", [["--ff-only"], ["--no-ff"], ["--no-ff", "-m", "Deploy"]])
def test_branch_that_was_merged_more_than_once_is_unticked(repo, how):
    repo.git("branch", "staging")
    for number, ticked in ((1, True), (2, False)):
        repo.git("switch", "-q", "staging")
        repo.commit(f"Stage {number}", {"staged.txt": f"{number}\n"})
        repo.git("switch", "-q", "main")
        repo.git("merge", "-q", *how, "--no-edit", "staging")
        if "--no-ff" in how:  # As in a clone that only fetched the merges.
            (repo / ".git/logs/refs/heads/main").unlink()
        row = prunes(repo)["prune:staging"]
        assert row.default == ticked
    assert "merged 2 times" in row.evidence


def test_stacked_branches_that_were_each_merged_once_are_ticked(repo):
    for name in ("lower", "upper"):
        repo.git("switch", "-qc", name)
        repo.commit(f"Add {name}", {name: "work\n"})
    repo.git("switch", "-q", "main")
    for name in ("lower", "upper"):
        repo.git("merge", "-q", "--no-ff", "-m", "Ship it", name)
    assert [row.default for row in prunes(repo).values()] == [True, True]


def test_branch_is_unticked_while_it_is_still_on_the_remote(repo):
    repo.add_remote()
    merged(repo, "staging")
    repo.git("push", "-q", "-u", "origin", "staging")
    row = prunes(repo)["prune:staging"]
    assert not row.default and "still on the remote" in row.evidence
    repo.git("push", "-q", "origin", ":staging")
    assert prunes(repo)["prune:staging"].default


def test_one_undo_restores_every_branch_whose_name_is_free_with_its_settings(repo):
    description = 'Say "hi" \\ twice;\n# and again'
    for name in ("a", 'b"c', "d"):
        merged(repo, name)
        repo.git("config", f"branch.{name}.description", description)
    repo.sess("close", "--yes")
    assert "[branch" not in repo.read(".git/config") and repo.git("config", "core.bare") == "false"
    repo.git("branch", "d/newer")

    report = repo.sess("undo", "--yes", "--json").json

    assert [move["id"] for move in report["stays"]] == ["prune:d"]
    assert repo.git("branch", "--format=%(refname:short)").split() == ["a", 'b"c', "d/newer", "main"]
    assert repo.git("config", 'branch.b"c.description') == description


def test_branch_that_another_worktree_is_rebasing_is_not_offered(repo):
    other = repo.worktree("fix")
    other.commit("Work", {"fix.txt": "work\n"})
    repo.git("merge", "-q", "fix")
    other.git("rebase", "-q", "--exec", "false", "HEAD~1", check=False)
    assert prunes(repo) == {}


def test_branch_that_landed_only_on_the_remote_main_line_is_offered(repo):
    remote = repo.add_remote()
    remote.git("branch", "-m", "main", "stable")
    repo.git("branch", "-m", "main", "stable")
    branch(repo, "fix", {"fix.txt": "work\n"})
    repo.git("push", "-q", "origin", "fix:stable")
    repo.git("remote", "set-head", "origin", "stable")
    assert "ancestor of origin/stable" in prunes(repo)["prune:fix"].evidence


def test_dangling_remote_head_falls_back_to_the_usual_name(repo):
    repo.add_remote()
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/vanished")
    merged(repo)
    assert list(prunes(repo)) == ["prune:fix"]


def test_unrelated_and_shallow_histories_prove_nothing(repo, sandbox):
    merged(repo)
    repo.commit("Move on", {"other.txt": "x\n"})
    repo.git(
        "clone", "-q", "--depth=1", "--no-single-branch", f"file://{repo.path}", sandbox.home / "shallow"
    )
    shallow = type(repo)(sandbox, sandbox.home / "shallow")
    shallow.git("branch", "fix", "origin/fix")
    shallow.git("checkout", "-q", "--orphan", "pages")
    shallow.commit("Start afresh")
    shallow.git("checkout", "-q", "main")
    assert prunes(shallow) == {}


def test_prune_works_where_branch_d_refuses_and_spares_a_tag_of_the_same_name(repo):
    repo.add_remote()
    repo.git("branch", "older")
    repo.git("push", "-q", "origin", "main:fix")
    tip = merged(repo)
    repo.git("branch", "-u", "origin/fix", "fix")
    repo.git("tag", "fix", "older")
    repo.git("checkout", "-q", "older")
    row = prunes(repo)["prune:fix"]
    outcome = run(repo, row)
    assert repo.git("branch", "--list", "fix") == ""
    assert repo.git("tag") == "fix"
    assert repo.git("for-each-ref", "--format=%(objectname)", "refs/sess/pruned") == tip
    assert run(repo, row) == outcome


def test_undo_restores_the_branch_and_its_upstream_unless_its_name_is_in_use_again(repo):
    repo.add_remote()
    tip = merged(repo)
    repo.git("push", "-q", "-u", "origin", "fix")
    row = prunes(repo)["prune:fix"]
    assert undo(repo, row) is None
    run(repo, row)
    assert undo(repo, row) is None
    assert (repo.head("fix"), repo.head("fix@{u}")) == (tip, tip)
    assert repo.git("for-each-ref", "refs/sess") == ""
    row = prunes(repo)["prune:fix"]
    run(repo, row)
    newer = branch(repo, "fix", {"again.txt": "x\n"})
    assert "in use again" in undo(repo, row)
    assert repo.head("fix") == newer


def test_branch_that_moved_or_was_checked_out_after_the_plan_survives(repo):
    merged(repo)
    row = prunes(repo)["prune:fix"]
    repo.git("checkout", "-q", "fix")
    with pytest.raises(SessError, match="fix"):
        run(repo, row)
    tip = repo.commit("More", {"more.txt": "x\n"})
    repo.git("checkout", "-q", "main")
    with pytest.raises(SessError, match="has moved"):
        run(repo, row)
    assert repo.head("fix") == tip


def test_kept_tips_expire_after_thirty_days(repo):
    merged(repo)
    row = prunes(repo)["prune:fix"]
    run(repo, row)
    repo.git("update-ref", "refs/sess/pruned/20200101T000000Z/old", "HEAD")
    after_close(open_workspace(repo.path), plan_of(repo))
    assert repo.git("for-each-ref", "--format=%(refname)", "refs/sess") == row.action.kept


def test_third_close_in_a_row_with_a_landed_branch_offers_a_card_once(repo):
    repo.commit("Add cards", {"docs/work/README.md": "# Cards\n"})
    offered = []
    for name in "abcd":
        merged(repo, name)
        plan = plan_of(repo)
        rows = {move.id: move for move in plan.moves}
        offered.append("log:prune" in rows)
        run(repo, rows[f"prune:{name}"])
        after_close(open_workspace(repo.path), plan)
    assert offered == [False, False, True, False]


@pytest.fixture
def finished(repo):
    worktree = repo.worktree("fix")
    worktree.commit("Work", {"fix.txt": "work\n"})
    repo.git("merge", "-q", "fix")
    return worktree


def test_finished_worktree_is_an_unticked_row_that_can_be_undone(repo, finished):
    (row,) = prunes(repo).values()
    assert (row.id, row.default) == ("prune:worktree:fix", False)
    run(repo, row)
    run(repo, row)
    assert not finished.path.exists()
    assert list(prunes(repo)) == ["prune:fix"]
    assert undo(repo, row) is None
    assert finished.read("fix.txt") == "work\n"


def test_worktree_with_something_to_lose_is_named_and_never_removed(repo, finished):
    def refuses(reason):
        with pytest.raises(SessError, match=f"was not removed.*{re.escape(reason)}"):
            run(repo, row)
        assert (finished / "fix.txt").exists()

    # Each obstacle is looked for before the ones above it.
    row = prunes(repo)["prune:worktree:fix"]
    finished.git("update-index", "--assume-unchanged", "fix.txt")
    refuses("told to overlook (fix.txt)")
    finished.write(".env", "A=1\n")
    refuses("holds ignored files (.env)")
    finished.git("config", "status.showUntrackedFiles", "no")
    finished.write("notes.txt", "mine\n")
    finished.write("app.txt", "more\n")
    refuses("is dirty (app.txt and notes.txt)")
    finished.git("worktree", "lock", ".")
    refuses("is locked")
    assert prunes(repo) == {}
    assert any("is locked" in warning and str(finished.path) in warning for warning in take_warnings())


def test_worktree_that_a_process_uses_is_never_removed(repo, finished):
    row = prunes(repo)["prune:worktree:fix"]
    finished.sandbox.spawn("sleep", "600", cwd=finished.path)
    with pytest.raises(SessError, match=r"was not removed.*in use by process"):
        run(repo, row)


def test_detached_worktree_is_left_alone(repo, finished):
    finished.git("checkout", "-q", "--detach")
    finished.commit("Held by nothing else", {"lone.txt": "x\n"})
    assert list(prunes(repo)) == ["prune:fix"]


def test_deleted_worktree_still_holds_its_branch_until_its_row_is_picked(repo, finished):
    shutil.rmtree(finished.path)
    (row,) = prunes(repo).values()
    assert not row.default
    run(repo, row)
    assert list(prunes(repo)) == ["prune:fix"]
