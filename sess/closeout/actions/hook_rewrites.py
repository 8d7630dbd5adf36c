"""The hooks of a close's own commit are the session's formatter: what they rewrite stays its own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from sess.base.files import fingerprint
from sess.closeout.actions.base import Context
from sess.closeout.paths import changed_files, content_id, covers
from sess.ledger.state.session_flags import claim_files
from sess.repo.commit import HookRefusedError, differing_from_head


@contextmanager
def claiming_rewrites(context: Context, paths: Sequence[str]) -> Iterator[None]:
    """Around a commit of `paths`. Those that only the pick or `--include` brought in gain no owner."""
    workspace, plan = context.workspace, context.journal.plan
    own = [path for path in set(paths) - set(plan.foreign) if not covers(plan.wishes.include, path)]
    before = {path: content_id(workspace.root / path) for path in own}
    try:
        yield
    except HookRefusedError:
        _claim(context, _rewritten(workspace.root, before))
        raise
    # What a commit went through without may as well be a person's save during a slow hook.
    if rewritten := _rewritten(workspace.root, before):
        _claim(context, rewritten - differing_from_head(workspace.git, rewritten))


def _rewritten(root: Path, before: Mapping[str, str | None]) -> set[str]:
    return {path for path in changed_files(root, before, before) if (root / path).is_file()}


def _claim(context: Context, paths: set[str]) -> None:
    workspace, closer = context.workspace, context.journal.closer
    files = [workspace.root / path for path in paths]
    if contents := {str(file): fingerprint(file.read_bytes()) for file in files}:
        claim_files(workspace.store, closer.agent, closer.id, contents)
