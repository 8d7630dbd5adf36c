"""A drafted change to one file: data that can be shown, saved, checked and only then applied."""

from pathlib import Path

from msgspec import Struct

from sess.base.errors import SessError
from sess.base.files import TextFile, decode, delete, inside, read_bytes, write_atomic
from sess.cards.counter import raised


class Edit(Struct, frozen=True):
    """One change to one file. Give `old` with `new`, or exactly one of the other fields."""

    path: str  # Relative to the repository's root.
    old: str | None = None  # Text that occurs exactly once in the file, to be replaced by `new`.
    new: str | None = None
    append: str | None = None  # A block to add after a blank line. The file is created if need be.
    content: str | None = None  # The whole new text of the file.
    delete: bool = False
    raise_mark: str | None = None  # A card ID for the high-water line to reach, in any order of edits.

    @property
    def is_whole(self) -> bool:
        """Whether nothing of the file's earlier content survives it."""
        return self.delete or self.content is not None


def edited(edit: Edit, current: bytes | None) -> bytes | None:
    """Return the file's bytes after the edit, or None for no file. All other bytes stay as they are."""
    if edit.delete:
        return None
    if edit.content is not None:
        return edit.content.encode()
    file = TextFile() if current is None else decode(current, edit.path)
    if edit.append is not None:
        return file.appended(edit.append)
    if current is None:
        raise SessError(f"{edit.path} does not exist.", "Name a file in the repository, or use `append`.")
    if edit.raise_mark:
        return file.encode(raised(file.raw, edit.raise_mark))
    return _replaced(file, edit)


def _replaced(file: TextFile, edit: Edit) -> bytes:
    old, new = edit.old or "", edit.new or ""
    is_found_as_it_is = "\n" in old and old in file.raw
    if "\r" not in old and not is_found_as_it_is:
        old = old.replace("\n", file.newline)
        new = new.replace("\r\n", "\n").replace("\n", file.newline)
    first = file.raw.find(old)
    if first < 0 or file.raw.find(old, first + 1) >= 0:
        problem = "does not occur" if first < 0 else "occurs more than once"
        raise SessError(
            f"{edit.path}: the text to replace {problem}.", "Quote text that occurs exactly once."
        )
    return file.encode(file.raw.replace(old, new))


def apply_edit(root: Path, edit: Edit) -> None:
    path = inside(root, edit.path)
    result = edited(edit, read_bytes(path))
    if result is None:
        delete(path)
    else:
        write_atomic(path, result)
