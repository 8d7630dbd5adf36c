"""The diff that committing a file would make, for a person to read."""

import os
from difflib import unified_diff
from itertools import dropwhile

from sess.base.files import size_label
from sess.repo.checkout import Dirty
from sess.repo.git import Git
from sess.repo.partial import Part, content_of, lines_of, read_version

_LARGEST_FILE = 1024 * 1024


def diff_lines(git: Git, file: Dirty, part: Part | None = None) -> list[str]:
    """Return the hunks between HEAD and the file, or only those of `part`."""
    place = git.root / file.path
    if os.path.lexists(place) and place.lstat().st_size > _LARGEST_FILE:
        return [f"It is larger than {size_label(_LARGEST_FILE)}, so its diff is not shown."]
    if part:
        old, new = read_version(git, part.path, part.base), content_of(git, part, part.base) or b""
        lines = [line.removesuffix("\n") for line in unified_diff(lines_of(old), lines_of(new))]
    else:
        if file.head_blob:
            sides = ["--find-renames", "HEAD", "--", file.path_in_head, file.path]
        else:
            sides = ["--no-index", "--", os.devnull, f"./{file.path}"]
        output = git.run("--literal-pathspecs", "diff", "--no-color", "--no-ext-diff", *sides).text
        lines = output.replace("\r\n", "\n").split("\n")
    hunks = list(dropwhile(lambda line: not line.startswith("@@"), lines))
    return hunks or lines[1:]  # Without hunks, git's header tells of a binary file, a mode or a rename.
