"""Which files a program writes by name, going by its arguments."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from sess.agents.events import Change
from sess.agents.shell.syntax import UNKNOWN

PATCHERS = frozenset({"git apply", "patch"})
# Any other option may reverse the patch, only check it, or send it elsewhere.
_PLAIN_PATCH_OPTIONS = frozenset({"-", "-p0", "-p1", "-s", "-v", "-3", "--3way", "--index", "--recount"})
_PATCH_HEADER = re.compile(r"(?m)^--- ([^\t\n]++).*\n\+\+\+ ([^\t\n]++).*\n@@")
_NO_FILE = "/dev/null"
_HEAD = frozenset({"HEAD", "@"})
# Any other option may make a branch, or keep some of the changes.
_PLAIN_RESTORE_OPTIONS = frozenset(
    {"--", "-q", "-f", "-s", "-S", "-W", "-SW", "-WS"}
    | {"--quiet", "--force", "--source", "--staged", "--worktree"}
)


class Write(NamedTuple):
    path: str
    change: Change
    empty: bool = False  # It explains the file only while the file has no content.
    origin: str | None = None  # Where a move took it from.
    source: str | None = None  # What it is a copy of.


def resolve(name: str, cwd: str) -> str:
    """An absolute path, which holds `UNKNOWN` where it cannot be told."""
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(name) if name.startswith("~/") else name))


def operands(arguments: Sequence[str], valued: Collection[str] = ()) -> list[str]:
    """The arguments that are neither options nor the values of the `valued` ones."""
    found: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            found += rest
        elif argument in valued:
            next(rest, None)
        elif argument and not argument.startswith("-"):
            found.append(argument)
    return found


def option(arguments: Sequence[str], short: str, long: str) -> str | None:
    """The first value of an option, however it is spelled: `-m x`, `-am x`, `-mx`, `--message=x`."""
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if argument == long:
            return following
        if argument.startswith(long + "="):
            return argument.partition("=")[2]
        flags, found, value = argument.partition(short)
        if found and flags[:1] == "-" and (flags == "-" or flags[1:].isalpha()):
            return value or following
    return None


def _each(names: Sequence[str], cwd: str, change: Change) -> list[Write]:
    return [Write(resolve(name, cwd), change) for name in names]


def _remove(arguments: Sequence[str], cwd: str) -> list[Write]:
    return [] if "--cached" in arguments else _each(operands(arguments), cwd, "deleted")


def _is_folder_for(target: str, source: str) -> bool:
    """Whether `source` went into `target`, or became it. Only the disk can tell."""
    name = os.path.basename(source)
    return (
        UNKNOWN not in target
        and os.path.isdir(target)
        and ("." in name or UNKNOWN in name or os.path.lexists(os.path.join(target, name)))
    )


def _transfers(arguments: Sequence[str], cwd: str) -> list[tuple[str, str]]:
    names = operands(arguments, ("-t", "--target-directory", "-S", "-m"))
    if folder := option(arguments, "t", "--target-directory"):
        names.append(folder + "/")
    if len(names) < 2:
        return []
    *sources, target = (resolve(name, cwd) for name in names)
    if len(sources) > 1 or names[-1].endswith(("/", ".")) or _is_folder_for(target, sources[0]):
        return [(source, os.path.join(target, os.path.basename(source))) for source in sources]
    return [(sources[0], target)]


def _copy(arguments: Sequence[str], cwd: str) -> list[Write]:
    return [Write(target, "created", source=source) for source, target in _transfers(arguments, cwd)]


def _move(arguments: Sequence[str], cwd: str) -> list[Write]:
    return [
        write
        for source, target in _transfers(arguments, cwd)
        for write in (Write(source, "deleted"), Write(target, "created", origin=source))
    ]


def _is_another_commit(source: str | None) -> bool:
    """HEAD and the index only put a file back, and a stash may hold anyone's changes."""
    return source is not None and source not in _HEAD and not source.startswith(("stash", "refs/stash"))


def _check_out(arguments: Sequence[str], cwd: str) -> list[Write]:
    end = arguments.index("--") if "--" in arguments else 0
    is_taken = any(map(_is_another_commit, operands(arguments[:end])))
    return _each(arguments[end + 1 :], cwd, "edited") if is_taken else []


def _restored_names(arguments: Sequence[str]) -> list[str]:
    """Empty where `git restore` writes only the index."""
    flags = {"-S": "--staged", "-W": "--worktree"}
    places = {flags.get(each, each) for each in arguments} & {*flags.values()}
    return [] if places == {"--staged"} else operands(arguments, ("-s", "--source"))


def _restore(arguments: Sequence[str], cwd: str) -> list[Write]:
    is_taken = _is_another_commit(option(arguments, "s", "--source"))
    return _each(_restored_names(arguments), cwd, "edited") if is_taken else []


def _checked_out_names(arguments: Sequence[str], cwd: str) -> list[str]:
    names = [name for name in operands(arguments) if name not in _HEAD]
    if "--" in arguments:
        return names if _HEAD.issuperset(operands(arguments[: arguments.index("--")])) else []
    # The first may be a branch instead. Only the disk can tell.
    is_path = names and (names[0].endswith((".", "/")) or os.path.isfile(resolve(names[0], cwd)))
    return names if is_path else []


def put_back(program: str, arguments: Sequence[str], cwd: str) -> list[str]:
    """The files and folders whose changes a git command discards."""
    names: list[str] = []
    is_plain = _PLAIN_RESTORE_OPTIONS.issuperset(
        each.partition("=")[0] for each in arguments if each[:1] == "-"
    )
    if program == "git reset" and "--hard" in arguments:
        names = ["."]
    elif program == "git checkout" and is_plain:
        names = _checked_out_names(arguments, cwd)
    elif program == "git restore" and is_plain:
        names = _restored_names(arguments) if (option(arguments, "s", "--source") or "HEAD") in _HEAD else []
    return [resolve(name, cwd) for name in names]


def _edit_in_place(arguments: Sequence[str], cwd: str) -> list[Write]:
    """sed and perl: the first operand is the script, unless an option gave one."""
    flags = [each for each in arguments if each.startswith("-")]
    if not any(flag.startswith("--in-place") or flag[1:].lstrip("0Eelnprsuwz")[:1] == "i" for flag in flags):
        return []
    scripts = [flag for flag in flags if flag in ("-f", "--file", "--expression") or _ends_in_e(flag)]
    has_script = scripts or any(flag.startswith(("--expression=", "--file=")) for flag in flags)
    names = [name for name in operands(arguments, scripts) if name not in (".bak", ".orig")]
    return _each(names if has_script else names[1:], cwd, "edited")


def _ends_in_e(flag: str) -> bool:
    return flag.endswith("e") and flag[1:].isalnum()


def _edit_given_flag(*flags: str) -> Callable[[Sequence[str], str], list[Write]]:
    """awk and yq: the flag means in place, and the first operand is the script."""

    def writes(arguments: Sequence[str], cwd: str) -> list[Write]:
        names = [name for name in operands(arguments, ("-v", "-F")) if name not in ("inplace", "e", "eval")]
        return _each(names[1:] if {*flags} & {*arguments} else [], cwd, "edited")

    return writes


def patched(arguments: Sequence[str], cwd: str, patch: str) -> list[Write]:
    """What `git apply` or `patch` does with a patch that stands in the command line."""
    if not _PLAIN_PATCH_OPTIONS.issuperset(arguments):
        return []
    writes = []
    for old, new in _PATCH_HEADER.findall(patch):
        change: Change = "created" if old == _NO_FILE else "deleted" if new == _NO_FILE else "edited"
        name = old if change == "deleted" else new
        writes.append(
            Write(resolve(name if "-p0" in arguments else name.partition("/")[2] or name, cwd), change)
        )
    return writes


def _touch(arguments: Sequence[str], cwd: str) -> list[Write]:
    return [Write(resolve(name, cwd), "created", True) for name in operands(arguments, ("-d", "-t", "-r"))]


def _overwrite(arguments: Sequence[str], cwd: str) -> list[Write]:
    return _each(operands(arguments, ("-s", "--size")), cwd, "edited")


def _saves_to(short: str, long: str) -> Callable[[Sequence[str], str], list[Write]]:
    def writes(arguments: Sequence[str], cwd: str) -> list[Write]:
        name = option(arguments, short, long)
        return _each([name] if name and name != "-" else [], cwd, "edited")

    return writes


WRITERS: dict[str, Callable[[Sequence[str], str], list[Write]]] = {
    "rm": _remove,
    "unlink": _remove,
    "git rm": _remove,
    "mv": _move,
    "git mv": _move,
    "git checkout": _check_out,
    "git restore": _restore,
    "cp": _copy,
    "ln": _copy,
    "install": _copy,
    "sed": _edit_in_place,
    "gsed": _edit_in_place,
    "perl": _edit_in_place,
    "awk": _edit_given_flag("inplace"),
    "gawk": _edit_given_flag("inplace"),
    "yq": _edit_given_flag("-i", "--inplace"),
    "touch": _touch,
    "tee": _overwrite,
    "sponge": _overwrite,
    "truncate": _overwrite,
    "curl": _saves_to("o", "--output"),
    "sort": _saves_to("o", "--output"),
    "wget": _saves_to("O", "--output-document"),
}
