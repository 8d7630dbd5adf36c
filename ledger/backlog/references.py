"""Replacing a card's ID wherever it is referred to: in the worktree's files, and in the private state."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from sess.base.errors import SessError
from sess.base.files import TextFile, decode, inside, read_text
from sess.base.markdown import split_lines
from sess.base.notices import warn
from sess.cards.counter import high_water_marks
from sess.cards.ids import mentions
from sess.ledger.backlog.anchors import FormerIds
from sess.ledger.files.parse import carry_stamp
from sess.ledger.files.regions import scan
from sess.ledger.model import Subject
from sess.ledger.select_session import own_subject, subject_of
from sess.ledger.workspace import CARRY_FOLDER, Workspace
from sess.repo.history import file_versions

_DOCUMENTS = ("notes", "inheritance", "items", "handover")  # Those of a session that can name a card.


class Renaming:
    """The change of one card's ID. A branch, a folder or another file with the ID in its name keeps it."""

    def __init__(self, workspace: Workspace, old_id: str, new_id: str) -> None:
        self._workspace = workspace
        self._old_id = old_id
        self._new_id = new_id
        self._replaced: dict[str, str] = {}  # Stored values that change as a whole: paths and stamps.
        git = workspace.git
        names = [str(workspace.root), *git.out("branch", "--format=%(refname:short)").split("\n")]
        for path in git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard"):
            is_renamed = path.endswith(".md") and workspace.is_ledger(path)
            if old_id in path and not is_renamed:
                names += path.split("/")
        self._lasting_names = sorted({name for name in names if old_id in name} - {old_id}, key=len)

    def in_text(self, text: str) -> str:
        """Return the text with the ID replaced. `DEBT-048/050` is spelled out."""
        for name in reversed(self._lasting_names):
            if name in text:
                return name.join(map(self.in_text, text.split(name)))
        ids_by_span: dict[tuple[int, int], list[str]] = {}
        for card_id, start, end in mentions(text):
            ids_by_span.setdefault((start, end), []).append(card_id)
        for (start, end), ids in reversed(ids_by_span.items()):
            if self._old_id in ids and text[start].isupper():
                ids[ids.index(self._old_id)] = self._new_id
                text = text[:start] + ", ".join(ids) + text[end:]
        return text

    def in_files(self, paths: Collection[str], other_side: str | None) -> Iterator[tuple[str, bytes | None]]:
        """Yield each changed file's content. In a line from `other_side`, the ID is another card's."""
        workspace = self._workspace
        versions = file_versions(workspace.git, [(other_side, path) for path in paths if other_side])
        incoming = {path: content for (_, path), content in versions.items()}
        for path in paths:
            try:
                file = read_text(inside(workspace.root, path)) or TextFile()
                raw = self._in_own_lines(file.raw, decode(incoming.get(path, b""), path).text)
            except SessError as error:
                warn(f"{path} may still refer to {self._old_id}. {error}")
                continue
            if raw == file.raw:
                continue
            new_path = re.sub(f"^{CARRY_FOLDER}/{self._old_id}-", f"{CARRY_FOLDER}/{self._new_id}-", path)
            if workspace.is_ledger(path):
                renewed = zip(_stamps(path, file.text), _stamps(new_path, TextFile(raw).text), strict=False)
                self._replaced.update(renewed)
            yield new_path, file.encode(raw)
            if new_path != path:
                yield path, None

    def _in_own_lines(self, raw: str, others_text: str) -> str:
        others_lines = set(map(str.strip, others_text.split("\n")))
        lines = split_lines(raw)
        for index, line in enumerate(lines):
            changed = self.in_text(line)
            if changed == line or line.strip() in others_lines:
                continue
            if high_water_marks(line) is None:  # The mark is raised, not replaced.
                lines[index] = changed
        return "".join(lines)

    def in_state(self, author: Subject, moved: dict[str, str]) -> None:
        """Update the state of everyone who has worked in this worktree. Elsewhere the ID is another's."""
        workspace = self._workspace
        self._replaced.update(moved)
        with suppress(SessError):
            FormerIds(workspace).add(self._old_id, self._new_id)
        sessions = workspace.stored_sessions(workspace.root, 0)
        for subject in (author, own_subject(workspace), *map(subject_of, sessions)):
            try:
                for name in _DOCUMENTS:
                    workspace.store.rewrite(subject.document(name), self._in_data)
            except SessError as error:
                warn(f"The notes of {subject.name} may still refer to {self._old_id}. {error}")

    def _in_data(self, value: Any) -> Any:
        """Return JSON data with the ID replaced in every string. The keys of items hold it too."""
        if isinstance(value, dict):
            return {self.in_text(key): self._in_data(field) for key, field in value.items()}
        if isinstance(value, list):
            return list(map(self._in_data, value))
        if not isinstance(value, str):
            return value
        if value.lower() == self._old_id.lower():
            return self._new_id
        return self._replaced.get(value, self.in_text(value))


def _stamps(path: str, text: str) -> list[str]:
    """Return the stamps by which a session knows a carry or a handover region as the one that it took."""
    return [carry_stamp(path, text), *(region.stamp for region in scan(text).regions)]
