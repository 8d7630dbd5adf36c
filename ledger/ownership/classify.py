"""Whose each dirty file is."""

import posixpath
import time
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial

from sess.agents.client import Session
from sess.agents.digest import Digest
from sess.agents.shell.packages import manifest_for
from sess.cards.ids import id_of_file
from sess.ledger.model import NO_AGENT, OwnedFile, Subject
from sess.ledger.ownership.clears import cleared_sessions
from sess.ledger.ownership.contents import Contents, as_lines
from sess.ledger.ownership.dependencies import changed_lines, keys_of, mentions_any
from sess.ledger.ownership.evidence import Author, load_author, load_others
from sess.ledger.ownership.history import Historian
from sess.ledger.ownership.shares import Share
from sess.ledger.ownership.verdicts import judge_for_person, judge_for_session, not_own
from sess.ledger.select_session import own_subject
from sess.ledger.state.inheritance import Inheritance
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.checkout import Checkout, Dirty, is_out_of_date
from sess.repo.hunks import apply_hunks

# For a session, the ended ones only put a name to changes that are left out anyway. So few are read.
_LOOK_BACK = 3 * 86400
_MOST_ENDED = 30


class _Judge:
    """Gathers the evidence on the dirty files, and reads other sessions only once a verdict needs them."""

    def __init__(
        self,
        workspace: Workspace,
        checkout: Checkout,
        files: Sequence[Dirty],
        author: Author,
        live: Sequence[Session],
    ) -> None:
        self._workspace, self._author, self._live = workspace, author, live
        self._is_person = author.subject.agent == NO_AGENT
        # A new file at a rename's old name comes later in the list, and takes that end's place.
        self._files = {end.path: end for file in files for end in file.ends()}
        self._contents = Contents(workspace, checkout, self._files.values())
        self._own = Historian(workspace.root, author, self._contents)
        self._shares: dict[str, list[Share]] = {}
        self._moved_from: dict[str, list[str]] = {}

    def _prepare(self, historians: Sequence[Historian]) -> None:
        paths: set[str] = set()
        origins: set[str] = set()
        since = time.time()
        for historian in historians:
            for path in filter(historian.has_evidence, self._files):
                paths.add(path)
                origins.update(entry.origin for entry in historian.author.touches_of(path) if entry.origin)
                since = min(since, historian.author.since)
        self._contents.prepare(paths, origins, since)

    def _ended_sessions(self) -> list[Session]:
        root = self._workspace.root
        if self._is_person and not all(file.untracked for file in self._files.values()):
            return self._workspace.stored_sessions(
                root, 0
            )  # However old, what a session left is not the person's.
        changed = [details.st_mtime for details in map(self._contents.details, self._files) if details]
        sessions = self._workspace.stored_sessions(root, min(changed, default=time.time()) - _LOOK_BACK)
        return sorted(sessions, key=lambda session: session.updated)[-_MOST_ENDED:]

    @cached_property
    def _others(self) -> list[Historian]:
        authors = load_others(self._workspace, self._author, [*self._ended_sessions(), *self._live])
        others = [Historian(self._workspace.root, author, self._contents) for author in authors]
        self._prepare(others)
        return others

    def _share(self, historian: Historian, path: str) -> Share:
        return Share(historian.author.subject, path, historian.history(path), self._contents)

    def _other_shares(self, path: str) -> list[Share]:
        if path not in self._shares:
            self._shares[path] = [
                self._share(other, path) for other in self._others if other.has_evidence(path)
            ]
        return self._shares[path]

    def take_cards(self, card_ids: Collection[str]) -> None:
        """Count as the session's what `sess card` wrote to its cards, and resolved from a terminal."""
        folder = f"{self._workspace.settings.cards_dir}/"
        paths = [path for path in self._files if path.startswith(folder)]
        if not paths or self._is_person:
            return
        terminal = load_author(self._workspace, own_subject(self._workspace), Digest(), Inheritance()).claims
        taken = []
        for path in paths:
            if id_of_file(posixpath.basename(path)) in card_ids:
                for other in self._others:
                    self._author.add_claims(path, other.author.claims.get(path, ()))
                taken.append(path)
            elif self._files[path].change == "deleted":
                taken.append(path)
        if any(path in terminal for path in taken):
            # The file that counts the IDs goes with any card.
            taken += [path for path in paths if not id_of_file(posixpath.basename(path))]
        for path in terminal.keys() & taken:
            self._author.add_claims(path, terminal[path])

    def verdicts(self) -> dict[str, OwnedFile]:
        self._prepare([self._own])
        files = {path: self._judge(file) for path, file in self._files.items()}
        self._hold_back_moves(files)
        self._hold_back_locks(files)
        return files

    def _judge(self, file: Dirty) -> OwnedFile:
        path = file.path
        verdict = None
        if self._own.has_evidence(path):
            own = self._share(self._own, path)
            self._moved_from[path] = own.history.moved_from
            changed_mode = any(entry.touch.shown == "mode" for entry in self._author.touches_of(path))
            verdict = judge_for_session(
                file, self._contents, own, partial(self._other_shares, path), changed_mode
            )
            if verdict.owner == "mine":
                return verdict
        carry = self._carry(file)
        if carry:
            return carry
        if is_out_of_date(self._workspace.git, file):
            return OwnedFile(file, "unknown", "it may only need `git submodule update`")
        if self._is_person and not file.untracked:
            return judge_for_person(file, self._contents, self._other_shares(path))
        return self._after_clear(verdict or not_own(file, self._contents, self._other_shares(path), ""))

    def _after_clear(self, verdict: OwnedFile) -> OwnedFile:
        """What the session's predecessor in the same client changed is offered, though not ticked."""
        if not verdict.sessions:
            return verdict
        cleared = cleared_sessions(self._author, [other.author for other in self._others])
        shares = [
            share for share in self._other_shares(verdict.path) if share.subject.name in verdict.sessions
        ]
        if not all(share.subject.id in cleared for share in shares):
            return verdict
        if verdict.owner == "shared":
            return verdict._replace(reason="also changed before /clear")
        return verdict._replace(
            owner="shared", reason="changed before /clear; `sess resume` takes that work over"
        )

    def _carry(self, file: Dirty) -> OwnedFile | None:
        """A carry's name says whose it is, even when it came from another machine."""
        if not file.path.startswith(f"{CARRY_FOLDER}/"):
            return None
        from sess.ledger.files.index import is_own_carry, named_for, split_name

        if is_own_carry(file.path, self._author.subject):
            return OwnedFile(file, "mine")
        name = split_name(file.path)[1]
        if not name or file.change == "deleted":
            return None
        for other in self._others:
            if named_for(file.path, other.author.subject.short_id):
                name = other.author.subject.name
        return OwnedFile(file, "other", f"the carry of {name}", (name,))

    def _hold_back_moves(self, files: dict[str, OwnedFile]) -> None:
        """A moved file's old name is committed only with its new one."""
        for path, old_paths in self._moved_from.items():
            new = files[path]
            for old in (files[old_path] for old_path in old_paths if old_path in files):
                if new.owner != "mine" and old.owner == "mine" and old.dirty.change == "deleted":
                    files[old.path] = OwnedFile(old.dirty, "shared", new.reason, new.sessions)

    def _hold_back_locks(self, files: dict[str, OwnedFile]) -> None:
        """A lock file also holds the dependencies that others have added to a manifest."""
        contents = self._contents
        for lock in list(files.values()):
            manifest_name = manifest_for(posixpath.basename(lock.path))
            if manifest_name is None or lock.owner != "mine" or self._is_person:
                continue
            for manifest in list(files.values()):
                if manifest.owner == "mine" or posixpath.basename(manifest.path) != manifest_name:
                    continue
                committed = apply_hunks(contents.base(manifest.path), manifest.hunks)
                left_out = keys_of(changed_lines(committed, contents.now(manifest.path)))
                if mentions_any(changed_lines(contents.base(lock.path), contents.now(lock.path)), left_out):
                    files[lock.path] = OwnedFile(
                        lock.dirty, "shared", f"it holds others' changes to {manifest.path}"
                    )


def _has_only_new_regions(workspace: Workspace, checkout: Checkout, handover: Dirty) -> bool:
    contents = Contents(workspace, checkout, [handover])
    now = contents.bytes_now(handover.path)
    if now is None or (not handover.head_blob and b"sess" not in now):
        return False
    committed = as_lines(handover.path, contents.bytes_in_head(handover.path) or b"")
    return "".join(contents.now(handover.path)).strip() == "".join(committed).strip()


def real_dirt(workspace: Workspace, checkout: Checkout) -> list[Dirty]:
    """Return every dirty file, but for a handover in which only the sessions' regions differ."""
    return [
        file
        for file in checkout.dirty
        if file.path != HANDOVER_FILE or not _has_only_new_regions(workspace, checkout, file)
    ]


def _one_per_path(files: Sequence[Dirty], author: Author) -> list[Dirty]:
    """git lists a staged removal again as untracked while a file is there.

    That file is the change if the session removed the old one. Otherwise it is `git rm --cached`.
    """
    removed = {file.path for file in files if file.staged == "D"}
    twice = removed.intersection(file.path for file in files if file.untracked)
    recreated = {
        path for path in twice if any(entry.touch.change == "deleted" for entry in author.touches_of(path))
    }
    return [file for file in files if file.path not in twice or file.untracked == (file.path in recreated)]


def _with_both_ends(file: Dirty, verdicts: Mapping[str, OwnedFile]) -> OwnedFile:
    """A commit of a rename takes both of its paths."""
    new, old = verdicts[file.path]._replace(dirty=file), verdicts[file.path_in_head]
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
    author = load_author(workspace, subject, digest, inheritance)
    files = _one_per_path(files, author)
    judge = _Judge(workspace, checkout, files, author, live)
    judge.take_cards(card_ids)
    verdicts = judge.verdicts()
    return tuple(_with_both_ends(file, verdicts) for file in files)
