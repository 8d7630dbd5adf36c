"""Whose each dirty file is."""

import posixpath
import time
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property, partial
from operator import attrgetter

from sess.agents.changes import Run
from sess.agents.client import Session
from sess.agents.digest import Digest
from sess.cards.ids import id_of_file
from sess.ledger.model import NO_AGENT, OwnedFile, Subject
from sess.ledger.ownership.contents import Contents, is_text
from sess.ledger.ownership.dependencies import changes_name_any, left_out_packages
from sess.ledger.ownership.evidence import Author, cleared_sessions, load_others
from sess.ledger.ownership.history import has_evidence, last_script
from sess.ledger.ownership.verdicts import (
    Share,
    judge_for_person,
    judge_for_session,
    not_own,
    without_moved_lines,
)
from sess.ledger.select_session import own_subject
from sess.ledger.state.inheritance import Inheritance
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.checkout import Checkout, Dirty, is_out_of_date

# For a session, the ended ones only put a name to changes that are left out anyway. So few are read.
_LOOK_BACK = 3 * 86400
_MOST_ENDED = 30


class _Judge:
    """Gathers the evidence on the dirty files, and reads other sessions only once a verdict needs them."""

    def __init__(
        self, workspace: Workspace, contents: Contents, author: Author, live: Sequence[Session]
    ) -> None:
        self._workspace = workspace
        self._contents = contents
        self._author = author
        self._live = live
        self._files = contents.dirty
        self._is_person = author.subject.agent == NO_AGENT
        self._other_shares = cache(self._read_other_shares)

    def _prepare(self, authors: Sequence[Author]) -> None:
        paths = set()
        origins = set()
        since = time.time()
        for author in authors:
            for path in self._files:
                if has_evidence(author, self._contents, path):
                    paths.add(path)
                    origins |= {entry.origin for entry in author.touches_of(path) if entry.origin}
                    since = min(since, author.began)
        self._contents.prepare(paths, origins, since)

    @cached_property
    def _others(self) -> list[Author]:
        stored_since = partial(self._workspace.stored_sessions, self._workspace.root)
        if self._is_person and not all(file.untracked for file in self._files.values()):
            ended = stored_since(0)  # However old, what a session left is not the person's.
        else:
            oldest = min(filter(None, map(self._contents.modified, self._files)), default=time.time())
            recent = sorted(stored_since(oldest - _LOOK_BACK), key=lambda session: session.updated)
            ended = recent[-_MOST_ENDED:]
        others = load_others(self._workspace, self._author, [*ended, *self._live])
        self._prepare(others)
        return others

    def _read_other_shares(self, path: str) -> list[Share]:
        others = [other for other in self._others if has_evidence(other, self._contents, path)]
        return [Share(other, self._contents, path) for other in others]

    def take_cards(self, card_ids: Collection[str]) -> None:
        """Count as the session's what `sess card` wrote to its cards, and resolved from a terminal."""
        folder = f"{self._workspace.settings.cards_dir}/"
        ids = {path: id_of_file(posixpath.basename(path)) for path in self._files if path.startswith(folder)}
        if not ids or self._is_person:
            return
        terminal = Author(self._workspace, own_subject(self._workspace), Digest(), Inheritance()).claims
        taken = set()
        for path, card_id in ids.items():
            if card_id in card_ids:
                for other in self._others:
                    self._author.add_claims(path, other.claims.get(path, ()))
            if card_id in card_ids or self._files[path].change == "deleted":
                taken.add(path)
        if taken & terminal.keys():  # The file that counts the IDs goes with any card.
            taken |= {path for path, card_id in ids.items() if not card_id}
        for path in taken:
            self._author.add_claims(path, terminal.get(path, ()))

    def verdicts(self) -> dict[str, OwnedFile]:
        self._prepare([self._author])
        verdicts = {}
        shares = []
        for path, file in self._files.items():
            verdict = None
            if has_evidence(self._author, self._contents, path):
                own = Share(self._author, self._contents, path)
                shares.append(own)
                verdict = judge_for_session(file, self._contents, own, partial(self._other_shares, path))
            if verdict is None or verdict.owner != "mine":
                verdict = self._reconsider(file, verdict)
            verdicts[path] = verdict
        self._hold_back_moved_lines(verdicts, shares)
        self._hold_back_old_names(verdicts, shares)
        if not self._is_person:
            self._hold_back_locks(verdicts)
        return verdicts

    def _reconsider(self, file: Dirty, verdict: OwnedFile | None) -> OwnedFile:
        """Return the verdict on a file that the author's own record does not wholly explain."""
        if file.path.startswith(f"{CARRY_FOLDER}/") and (carry := self._carry(file)):
            return carry
        if is_out_of_date(self._workspace.git, file):
            return OwnedFile(file, "unknown", "it may only need `git submodule update`")
        shares = self._other_shares(file.path)
        if self._is_person and not file.untracked:
            return self._persons_verdict(file, shares)
        verdict = verdict or not_own(file, self._contents, shares)
        if file.change == "deleted" and not verdict.reason:
            script = last_script(file, self._contents, self._unseen_runs)
            return verdict._replace(reason=script and f"may have been removed by {script}")
        # What the session's predecessor in the same client changed is offered, though not ticked.
        subjects = [share.author.subject for share in shares]
        changers = {subject.id for subject in subjects if subject.name in verdict.sessions}
        if not changers or changers - cleared_sessions(self._author, self._others):
            return verdict
        if verdict.owner == "shared":
            return verdict._replace(reason="also changed before /clear")
        reason = "changed before /clear; `sess resume` takes that work over"
        return verdict._replace(owner="shared", reason=reason)

    def _carry(self, file: Dirty) -> OwnedFile | None:
        """A carry's name says whose it is, even when it came from another machine."""
        from sess.ledger.files.index import is_own_carry, named_for, split_name

        if is_own_carry(file.path, self._author.subject):
            return OwnedFile(file, "mine")
        name = split_name(file.path)[1]
        if not name or file.change == "deleted":
            return None
        for other in self._others:
            if named_for(file.path, other.subject.short_id):
                name = other.subject.name
        return OwnedFile(file, "other", f"the carry of {name}", (name,))

    @cached_property
    def _unseen_runs(self) -> list[Run]:
        authors = self._others if self._is_person else [self._author]
        return sorted((run for author in authors for run in author.unseen_runs()), key=attrgetter("ended"))

    @cached_property
    def _codemods(self) -> set[Run]:
        """The commands that no hook saw, and during which a tracked file changed that they do not name."""
        tracked = [path for path, file in self._files.items() if not file.untracked]
        writers = {share.history.unnamed_writer for path in tracked for share in self._other_shares(path)}
        return set(filter(None, writers))

    def _persons_verdict(self, file: Dirty, shares: Sequence[Share]) -> OwnedFile:
        verdict = judge_for_person(file, self._contents, shares)
        if verdict.owner != "mine" and not verdict.hunks:
            return verdict
        script = last_script(file, self._contents, self._unseen_runs, self._codemods)
        return OwnedFile(file, "shared", f"may also have been changed by {script}") if script else verdict

    def _hold_back_moved_lines(self, verdicts: dict[str, OwnedFile], shares: Sequence[Share]) -> None:
        """Someone else's line stays theirs when the session moves it to another file."""
        for source in shares:
            # An untracked source is most often a generator's, and full of lines that any file may have.
            if source.foreign_lines and is_text(self._contents.base(source.path)):
                for own in shares:
                    verdicts[own.path] = without_moved_lines(verdicts[own.path], self._contents, own, source)

    def _hold_back_old_names(self, verdicts: dict[str, OwnedFile], shares: Sequence[Share]) -> None:
        """A moved file's old name is committed only with its new one."""
        for share in shares:
            for old_path in verdicts.keys() & share.history.moved_from:
                old, new = verdicts[old_path], verdicts[share.path]
                if old.dirty.change == "deleted" and old.owner == "mine" and new.owner != "mine":
                    verdicts[old_path] = OwnedFile(old.dirty, "shared", new.reason, new.sessions)

    def _hold_back_locks(self, verdicts: dict[str, OwnedFile]) -> None:
        """A lock file also holds the dependencies that others have added to a manifest."""
        own = [file for file in verdicts.values() if file.owner == "mine"]
        rest = [file for file in verdicts.values() if file.owner != "mine"]
        if not own or not rest:
            return
        from sess.agents.shell.packages import manifest_for

        for lock in own:
            name = manifest_for(posixpath.basename(lock.path))
            if name is None:
                continue
            for manifest in [file for file in rest if posixpath.basename(file.path) == name]:
                if changes_name_any(self._contents, lock.path, left_out_packages(self._contents, manifest)):
                    reason = f"it holds others' changes to {manifest.path}"
                    verdicts[lock.path] = OwnedFile(lock.dirty, "shared", reason)


def _has_only_new_regions(workspace: Workspace, checkout: Checkout, file: Dirty) -> bool:
    if file.path != HANDOVER_FILE:
        return False
    contents = Contents(workspace, checkout.head, [file])
    written = "".join(contents.now(file.path)).strip()
    if file.head_blob:
        return written == "".join(contents.in_head(file.path)).strip()
    data = contents.bytes_now(file.path) or b""
    return b"sess" in data and not written


def real_dirt(workspace: Workspace, checkout: Checkout) -> list[Dirty]:
    """Return every dirty file, but for a handover in which only the sessions' regions differ."""
    return [file for file in checkout.dirty if not _has_only_new_regions(workspace, checkout, file)]


def _one_per_path(files: Sequence[Dirty], author: Author) -> list[Dirty]:
    """git lists a staged removal again as untracked while a file is there.

    That file is the change if the session removed the old one. Otherwise it is `git rm --cached`.
    """
    removals = {file.path: file for file in files if file.staged == "D"}
    surplus = set()
    for file in files:
        if file.untracked and file.path in removals:
            touches = [entry.touch for entry in author.touches_of(file.path) if entry.touch.shown != "index"]
            surplus.add(removals[file.path] if any(touch.change == "deleted" for touch in touches) else file)
    return [file for file in files if file not in surplus]


def _with_both_ends(file: Dirty, verdicts: Mapping[str, OwnedFile]) -> OwnedFile:
    """A commit of a rename takes both of its paths."""
    new = verdicts[file.path]._replace(dirty=file)
    old = verdicts[file.path_in_head]
    is_split = old.dirty.change == "deleted" and (new.owner == "mine") != (old.owner == "mine")
    if not is_split or new.owner == "shared":
        return new
    reason = f"git takes it for a rename of {old.path}, and only one of the two is this session's"
    return OwnedFile(file, "shared", reason, new.sessions or old.sessions)


def own_files(
    workspace: Workspace,
    subject: Subject,
    digest: Digest,
    checkout: Checkout,
    live: Sequence[Session],
    inheritance: Inheritance,
    card_ids: Collection[str] = (),
) -> tuple[OwnedFile, ...]:
    """Return each dirty file with its owner. `card_ids` are the cards that the subject works on."""
    files = real_dirt(workspace, checkout)
    if not files:
        return ()
    author = Author(workspace, subject, digest, inheritance)
    files = _one_per_path(files, author)
    # A new file at a rename's old name comes later in the list, and takes that end's place.
    contents = Contents(workspace, checkout.head, (end for file in files for end in file.ends()))
    judge = _Judge(workspace, contents, author, live)
    judge.take_cards(card_ids)
    verdicts = judge.verdicts()
    return tuple(_with_both_ends(file, verdicts) for file in files)
