"""Proposing and running the merge, prune and push moves directly, on real histories."""

from sess.agents.clients import live_sessions
from sess.closeout.actions.base import Context
from sess.closeout.journal import Closer, Journal, Step
from sess.closeout.plan import Plan, Review, Wishes
from sess.closeout.planning import blank_plan, plan_closes
from sess.ledger.gather import gather
from sess.ledger.select_session import own_subject
from sess.ledger.workspace import open_workspace


def situation_of(repo):
    workspace = open_workspace(repo.path)
    return gather(workspace, own_subject(workspace), live_sessions())


def plan_of(repo, shape="done", **facts):
    """The plan for the person's own work. `facts` replace those of the situation."""
    situation = situation_of(repo)._replace(**facts)
    (seen,) = plan_closes([Review(situation, [], blank_plan(situation, Wishes(shape=shape)))])
    return seen.plan


def rows_of(repo, shape="done", **facts):
    """The moves of that plan that change refs, by id."""
    moves = plan_of(repo, shape, **facts).moves
    return {move.id: move for move in moves if move.kind in ("merge", "prune", "push")}


def _context(repo, move):
    plan = Plan(str(repo.path), Wishes(), "done", moves=(move,))
    journal = Journal(Closer("claude", "direct", "direct"), plan, [Step([move.id], move.action)])
    return Context(open_workspace(repo.path), journal)


def run(repo, move):
    """The move's action records its progress in itself, so that `undo` can follow."""
    return move.action.run_batch([move.action], _context(repo, move))[0]


def undo(repo, move):
    """Why the move stays, or None once it is undone."""
    return move.action.undo_batch([move.action], _context(repo, move))[0]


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
