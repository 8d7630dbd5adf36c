"""The action that makes one commit."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sess.base.errors import SessError
from sess.base.files import fingerprint
from sess.base.notices import warn
from sess.base.text import count, listing
from sess.closeout.actions.base import CLOSE_AFRESH, Action, Context, Outcome
from sess.closeout.drafts import changed_files, content_id
from sess.closeout.leaks import find_leaks
from sess.closeout.settled import hold_back
from sess.ledger.ownership.authors import record_commit
from sess.ledger.state.session_flags import record_hook_rewrite
from sess.ledger.workspace import Workspace
from sess.repo import commit as commits
from sess.repo.branches import commit_of, is_ancestor, read_refs
from sess.repo.checkout import Checkout, Dirty, why_uncommittable
from sess.repo.commit import Content, commit_only
from sess.repo.git import Git
from sess.repo.hunks import diff, holds_changes, split_lines
from sess.repo.index import index_entries, reset_paths, restore_index, update_partial_entries, wait_for_index
from sess.repo.objects import read_blobs, read_entries
from sess.repo.partial import Part, content_of, read_version

PUSHED = "it has been pushed"
_MOST_REFUSED_FILES = 200  # These two keep the journal small. A fix by hand beyond them needs `--include`.
_LARGEST_REFUSED_FILE = 256 * 1024


@dataclass(frozen=True)
class Attempt:
    """The repository just before `git commit` ran: all that is needed to find the commit and to undo it."""

    parent: str | None
    paths: tuple[str, ...]
    new: tuple[str, ...]  # The paths that were untracked.
    index: dict[str, str]
    staged_by_others: tuple[str, ...]


class Commit(Action, tag="commit"):
    message: str
    paths: tuple[str, ...]
    riders: tuple[str, ...] = ()  # Paths that join a commit, but never cause one.
    removals: tuple[str, ...] = ()  # Paths to commit as gone, even where a file is on disk.
    attempt: Attempt | None = None
    commit: str | None = None  # Its id, once it exists.
    parts: tuple[Part, ...] = ()  # For the paths of which only some hunks go in.
    refused_lines: dict[str, list[str]] = {}  # noqa: RUF012 - The `_line_hashes` of refused files.
    refused: dict[str, str] = {}  # noqa: RUF012 - Older journals name the blob of each such file instead.

    def run(self, context: Context) -> Outcome:
        workspace, closer = context.workspace, context.journal.closer
        wait_for_index(workspace.git_dir)
        self._recover(workspace)
        if self.commit is None:
            self._make(context)
        if self.commit is None or self.attempt is None:
            return Outcome("", acted=False)
        record_commit(workspace, closer.as_subject(), self.commit, self.partial_paths)
        return self._tidy(workspace, self.commit, self.attempt)

    def undo(self, context: Context) -> str | None:
        """Take the commit back, and leave its changes in the worktree."""
        workspace, git = context.workspace, context.workspace.git
        wait_for_index(workspace.git_dir)
        self._recover(workspace)
        commit, attempt = self.commit, self.attempt
        if commit is None or attempt is None:
            return None
        context.save()  # Once HEAD has moved back, a commit that was only just found cannot be found again.
        checkout = workspace.checkout()
        if reason := self.why_it_stays(context) or _why_kept(context, checkout, commit):
            return reason
        if checkout.head == commit:
            commits.uncommit(git, commit)
        restore_index(git, commit, attempt.paths, attempt.index, self.partial_paths)
        return None

    def has_begun(self) -> bool:
        return self.attempt is not None

    def planned_files(self) -> Collection[str]:
        return set(self.paths) - set(self.riders)

    def why_it_stays(self, context: Context) -> str | None:
        return PUSHED if context.journal.has_pushed else None

    def is_mended_by_hand(self, git: Git, path: str) -> bool:
        """Return whether the file has changed only in lines that a refused attempt would have added."""
        refused, current = self.refused_lines.get(path), _line_hashes(git.root / path)
        if not self.refused_lines and (blob := self.refused.get(path)):
            refused = _stored_line_hashes(git, blob)
        if not refused or not current:
            return False
        written = diff(_stored_line_hashes(git, f"HEAD:{path}"), refused)
        for change in diff(refused, current):
            if not any(hunk.new_start <= change.start < change.end <= hunk.new_end for hunk in written):
                return False
        return True

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()

    @property
    def partial_paths(self) -> set[str]:
        return {part.path for part in self.parts}

    def _make(self, context: Context) -> None:
        workspace, journal = context.workspace, context.journal
        if not context.continues:
            # The steps before this one, such as another commit's hooks, may have taken long.
            untouched = set(self.planned_files()) - journal.paths_written()
            _check_unchanged(changed_files(workspace.root, journal.plan.contents, untouched))
        content = self._prepare(context)
        if content is None:
            return
        paths = [*content.paths, *content.partial]
        content_ids = {path: content_id(workspace.root / path) for path in paths}
        position = self._position(workspace.git)

        def check() -> None:
            """When a lost race is tried again, someone may have saved, committed or switched."""
            _check_unchanged(changed_files(workspace.root, content_ids, paths))
            if self._position(workspace.git) != position:
                _check_unchanged(["The branch"])

        context.save()
        try:
            made = commit_only(workspace.git, content, self.message, context.echo, check)
        except SessError:
            # On a full disk this fails too. The attempt then stays in the journal, for `undo` to clear away.
            with suppress(SessError):
                self._clear_attempt(workspace)
                # What changed while the hooks ran may be anybody's.
                intact = set(content.paths) - set(changed_files(workspace.root, content_ids, paths))
                kept = sorted(intact)[:_MOST_REFUSED_FILES]
                self.refused_lines = {path: _line_hashes(workspace.root / path) for path in kept}
            raise
        finally:
            if changed_files(workspace.root, content_ids, paths):
                record_hook_rewrite(workspace.store, journal.closer.agent, journal.closer.id)
        if made:
            self.commit = self._find(workspace) or commit_of(workspace.git, "HEAD")
            context.save()
        else:
            self.attempt = None

    def _prepare(self, context: Context) -> Content | None:
        """Record the attempt and return what there is to commit by now, or None where nothing is left."""
        workspace = context.workspace
        checkout = workspace.checkout()
        files = self._committable(workspace.git, checkout.dirty)
        if all(file.path in self.riders for file in files):
            return None
        partial = self._partial_contents(context, files)
        leaks = [] if context.allow_secrets else find_leaks(workspace.git, files, partial)
        if secrets := [str(leak) for leak in leaks if leak.stops]:
            self.refused_lines |= {leak.path: _line_hashes(workspace.root / leak.path) for leak in leaks}
            hint = "Remove it and continue, close afresh with --exclude PATH, or add --allow-secrets."
            raise SessError(f"The commit would add a secret: {listing(secrets, 5)}.", hint)
        paths = tuple(sorted({path for file in files for path in (file.path, file.path_in_head)}))
        self.attempt = Attempt(
            parent=checkout.head,
            paths=paths,
            new=tuple(file.path for file in files if file.untracked),
            index=index_entries(workspace.git, paths, files),
            staged_by_others=tuple(sorted(_staged(checkout) - set(paths))),
        )
        present = {file.path for file in files if file.change != "deleted"}
        whole = [path for path in paths if path not in partial]
        return Content(whole, self.attempt.new, [path for path in whole if path not in present], partial)

    def _committable(self, git: Git, dirty: Sequence[Dirty]) -> list[Dirty]:
        """Read after the writes: by now a path may be ignored, back to how it was, or gone altogether."""
        paths = set(self.paths)
        wanted = []
        for file in dirty:
            if paths.issuperset([file.path, file.path_in_head]):
                wanted.append(file)
            else:  # Only one end of a rename may be wanted.
                wanted += [end for end in file.ends() if end.path in paths]
        # A staged removal with a file in its place is listed twice. The plan says which of the two is meant.
        untracked = {file.path for file in dirty if file.untracked}
        listed_twice = untracked & {file.path_in_head for file in dirty if not file.untracked}
        files = []
        for file in wanted:
            if file.path in listed_twice and file.untracked == (file.path in self.removals):
                continue
            if reason := why_uncommittable(git, file):
                warn(f"{file.path} is left out of the commit: {reason}.")
            else:
                files.append(file)
        return files

    def _partial_contents(self, context: Context, files: Sequence[Dirty]) -> dict[str, bytes]:
        """Return HEAD's version of each partly committed file, with the planned hunks."""
        git = context.workspace.git
        head_blobs = {file.path: file.head_blob for file in files if file.change != "deleted"}
        contents = {}
        for part in self.parts:
            head_blob = head_blobs.get(part.path)
            content = content_of(git, part, head_blob)
            if content is not None and head_blob and context.continues:
                head = read_version(git, part.path, head_blob)
                if not holds_changes((git.root / part.path).read_bytes(), head, content):
                    content = None
            if content is None:
                problem = f"This session's hunks in {part.path} have changed since the close was planned."
                raise SessError(problem, CLOSE_AFRESH)
            contents[part.path] = content
        return contents

    def _position(self, git: Git) -> list[str | None]:
        """Return the current branch, and HEAD's version of each file that goes in by hunk."""
        blobs = [git.maybe("rev-parse", f"HEAD:{part.path}") for part in self.parts]
        return [git.maybe("symbolic-ref", "-q", "HEAD"), *blobs]

    def _find(self, workspace: Workspace) -> str | None:
        if self.attempt is None:
            return None
        return commits.find_commit(workspace.git, self.attempt.parent, self.attempt.paths, self.subject)

    def _recover(self, workspace: Workspace) -> None:
        """After a run that was killed, find the commit that it made, or clear away what it had begun."""
        self.commit = self.commit or self._find(workspace)
        if self.commit is None:
            self._clear_attempt(workspace)

    def _clear_attempt(self, workspace: Workspace) -> None:
        """Take out of the index the new files that a failed attempt had marked to be added."""
        if self.attempt and self.attempt.new:
            marked = {file.path for file in workspace.checkout().dirty if file.unstaged in "AR"}
            reset_paths(workspace.git, sorted(marked & set(self.attempt.new)))
        self.attempt = None

    def _tidy(self, workspace: Workspace, commit: str, attempt: Attempt) -> Outcome:
        """A hook that rewrites or adds files does so in a temporary index, and leaves the real one behind."""
        committed = set(read_entries(workspace.git, [commit])[0])
        update_partial_entries(workspace.git, commit, self.partial_paths)
        ours = committed - set(attempt.staged_by_others) - self.partial_paths
        reset_paths(workspace.git, sorted(ours & _staged(workspace.checkout())))
        said = f"Committed {count(len(committed), 'file')} as {commit[:7]}: {self.subject}"
        extras = listing(sorted(committed - set(attempt.paths)), 5)
        if not extras:
            return Outcome(said)
        hold_back(workspace, commit, f"a git hook added {extras} to {commit[:7]}")
        halt = SessError(
            f"A git hook added {extras} to the commit, which you did not pick.",
            "`sess undo` takes the commit back. If you keep it, it is pushed only with `--pick push`.",
        )
        return Outcome(said, halt=halt)


def _why_kept(context: Context, checkout: Checkout, commit: str) -> str | None:
    """Return why the commit cannot be taken back, or None where it can."""
    git, journal = context.workspace.git, context.journal
    holders = set(read_refs(git, "--contains", commit, "refs/heads", "refs/remotes", "refs/tags"))
    holders.discard(f"refs/heads/{journal.plan.branch}")
    if any(ref.startswith("refs/remotes/") for ref in holders):
        return PUSHED
    if holders:
        return f"{min(holders).split('/', 2)[2]} holds it"
    if checkout.operation or checkout.branch != journal.plan.branch:
        return "its branch is no longer checked out as it was"
    if checkout.head in (commit, commit_of(git, f"{commit}^")):
        return None
    return "it has been built upon" if is_ancestor(git, commit, "HEAD") else "its branch has been rewritten"


def _check_unchanged(changed: Sequence[str]) -> None:
    if changed:
        raise SessError(f"{listing(changed)} changed while the close ran.", "Look at what changed first.")


def _line_hashes(file: Path) -> list[str]:
    """Return what shows later which lines of a small file have changed. It keeps no secret that they hold."""
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _LARGEST_REFUSED_FILE:
        return []
    return list(map(fingerprint, split_lines(file.read_bytes())))


def _stored_line_hashes(git: Git, name: str) -> list[str]:
    content = read_blobs(git, [name], env={}).get(name, b"")
    return list(map(fingerprint, split_lines(content)))


def _staged(checkout: Checkout) -> set[str]:
    staged = [file for file in checkout.dirty if file.staged not in ".?"]
    return {path for file in staged for path in (file.path, file.path_in_head)}
