"""The hooks of a close's own commit are the session's formatter: what they rewrite stays its own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from sess.base.files import fingerprint
from sess.closeout.commits import covers
from sess.closeout.journal import Journal
from sess.closeout.plan import content_id
from sess.ledger.state.session_flags import claim_files
from sess.ledger.workspace import Workspace
from sess.repo.commit import HookRefusedError, differing_from_head


@contextmanager
def claiming_rewrites(workspace: Workspace, journal: Journal, paths: Sequence[str]) -> Iterator[None]:
    """Around a commit of `paths`. Those that only the pick or `--include` brought in gain no owner."""
    plan = journal.plan
    own = [path for path in set(paths) - set(plan.foreign) if not covers(plan.wishes.include, path)]
    before = {path: content_id(workspace.root / path) for path in own}
    try:
        yield
    except HookRefusedError:
        _claim(workspace, journal, _rewritten(workspace, before))
        raise
    # What a commit went through without may as well be a person's save during a slow hook.
    if rewritten := _rewritten(workspace, before):
        _claim(workspace, journal, rewritten - differing_from_head(workspace.git, rewritten))


def _rewritten(workspace: Workspace, before: Mapping[str, str | None]) -> set[str]:
    root = workspace.root
    return {path for path in before if (root / path).is_file() and content_id(root / path) != before[path]}


def _claim(workspace: Workspace, journal: Journal, paths: set[str]) -> None:
    places = (workspace.root / path for path in paths)
    if contents := {str(place): fingerprint(place.read_bytes()) for place in places}:
        claim_files(workspace.store, journal.closer.agent, journal.closer.id, contents)
