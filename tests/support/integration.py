"""Detecting and running the merge, prune and push rows directly, on real histories."""

from sess.agents.clients import live_sessions
from sess.closeout.integration import integration_moves, run_integration, undo_integration
from sess.ledger.gather import gather
from sess.ledger.select_session import own_subject
from sess.ledger.workspace import open_workspace


def situation_of(repo):
    workspace = open_workspace(repo.path)
    return gather(workspace, own_subject(workspace), live_sessions())


def rows_of(repo, shape="done", *, commits=0, code=False, **facts):
    """By id. `facts` replace those of the situation."""
    situation = situation_of(repo)._replace(**facts)
    return {
        move.id: move for move in integration_moves(situation, shape, will_commit=commits, commits_code=code)
    }


def run(repo, move):
    return run_integration(open_workspace(repo.path), move, interactive=False)


def undo(repo, move, outcome=None):
    return undo_integration(open_workspace(repo.path), move, outcome.undo if outcome else {})


def branch(repo, name, *changes):
    """A branch off the current one, with a commit for each set of files. Returns its tip."""
    repo.git("checkout", "-q", "-b", name)
    for number, files in enumerate(changes, 1):
        repo.commit(f"Step {number} of {name}", files)
    tip = repo.head()
    repo.git("checkout", "-q", "-")
    return tip


def squash(repo, name):
    repo.git("merge", "-q", "--squash", name)
    return repo.commit(f"Squash {name}")


def every_byte(repo):
    """Objects and reflogs too."""
    return {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}
