"""Turning what a transcript holds of one edit into changes that can be replayed."""

import re
from collections.abc import Iterable, Sequence

from sess.agents.changes import Edit, PatchHunk
from sess.agents.diffs import with_indent_restored
from sess.agents.texts import edit_of, unmasked_text_at
from sess.ledger.ownership.contents import ABSENT, as_lines
from sess.ledger.ownership.evidence import FileTouch
from sess.ledger.ownership.replay import Change, Excerpt, Overwrite, Replace, Retype, Rewrite
from sess.repo.hunks import Lines, split_lines

_MARGIN = r"^ *\d+(?:[\t→]|[:|.] ?)|^\+"  # As a client's reading tool, `nl` or `git diff` prints it.
_EMPTY_NEW_FILE = PatchHunk(0, ())


def _with_tabs_restored(patch: Iterable[PatchHunk], file_lines: Lines) -> list[PatchHunk]:
    """Give back the leading tabs that a patch shows as spaces, going by the file's own lines."""
    tabbed = {}
    for line in file_lines:
        text = line.lstrip("\t")
        if text != line:
            tabbed["  " * (len(line) - len(text)) + text] = line
    restored = []
    for hunk in patch:
        lines = [line[0] + tabbed.get(line[1:], line[1:]) for line in hunk.lines]
        restored.append(hunk._replace(lines=tuple(lines)))
    return restored


def _excerpts(edit: Edit, file_lines: Lines) -> list[Excerpt]:
    """Return the hunks of an edit's patch from the last one back, so that their line numbers hold."""
    patch: Sequence[PatchHunk] = edit.patch
    if edit.is_dedented:
        patch = with_indent_restored(patch, file_lines)
    if edit.tabs_as_spaces:
        patch = _with_tabs_restored(patch, file_lines)
    return [Excerpt.of(hunk) for hunk in reversed(patch)]


def changes_of(entry: FileTouch, path: str, file_lines: Lines) -> Sequence[Change]:
    """Return an edit's changes, or none where its content is unknown. `file_lines` show the indentation."""
    touch = entry.touch
    if touch.shown == "touch":
        return [Excerpt.of(_EMPTY_NEW_FILE)]
    if touch.shown == "content":
        from sess.agents.shell.writes import content_written

        edit = Edit(after=content_written(unmasked_text_at(touch.call_at), touch.step))
    else:
        edit = edit_of(touch, entry.recorded_path)
    if touch.change == "deleted":
        return [Overwrite(ABSENT, as_lines(path, edit.before))]
    if edit.before is not None and edit.after is not None:
        return [Rewrite(as_lines(path, edit.before), as_lines(path, edit.after))]
    if edit.patch:
        return _excerpts(edit, file_lines)
    if edit.after is not None:
        after, shown = as_lines(path, edit.after), split_lines(unmasked_text_at(touch.read_at))
        written = set(after)
        return [Retype(after, [line if line in written else re.sub(_MARGIN, "", line) for line in shown])]
    return [Replace(replacement) for replacement in edit.replacements]
