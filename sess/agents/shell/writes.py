"""Which files a shell command writes by name, and what its text shows of their content."""

import os
import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from sess.agents.changes import Change, Shown
from sess.agents.shell.steps import UNKNOWN, Step, operands, option, resolve, steps_of

_IN_PLACE = re.compile(r"--in-place|-[0Eelnprsuwz]*i")
_SCRIPT_OPTION = re.compile(r"-[a-zA-Z0-9]*e|-f|--file|--expression")
_PATCHED_FILE = r"(?m)^(?:--- a|\+\+\+ b)/([^\t\n]+)"
_ESCAPED = {"n": "\n", "t": "\t", "\\": "\\"}


class Write(Struct):
    path: str  # It holds `UNKNOWN` where only the shell knew which files were meant.
    change: Change = "edited"
    shown: Shown = "name"
    origin: str | None = None  # What a move or a copy made it from.
    is_copy: bool = False
    step: int = 0  # The index of the step that writes it.


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPED.get(escape[1], escape[0]), text)


def _printed(step: Step) -> str | None:
    """Return what a step prints, where its text shows that."""
    first, *rest = step.arguments or [""]
    if step.program in ("cat", "tee"):
        return step.stdin
    if step.program == "echo":
        if first == "-n":
            return " ".join(rest)
        if first == "-e":
            return _unescaped(" ".join(rest)) + "\n"
        return " ".join(step.arguments) + "\n"
    if step.program == "printf":
        return "".join(_unescaped(first).replace("%s", value) for value in rest or [""])
    return "" if step.program in ("", ":") else None


def _content(steps: Sequence[Step], index: int) -> str | None:
    step = steps[index]
    if step.appends or (step.program == "tee" and {"-a", "--append"} & set(step.arguments)):
        return None
    if step.program == "ln":
        is_symbolic = any(argument.startswith("-") and "s" in argument for argument in step.arguments)
        return next(iter(operands(step.arguments)), None) if is_symbolic else None
    if step.program == "tee" and step.joiner == "|":
        step = steps[index - 1]
    content = _printed(step)
    return None if content is None or UNKNOWN in content else content


def content_written(line: str, index: int) -> str | None:
    """Return all that one step of a line leaves in the files it writes, where the line's text shows that."""
    steps = steps_of(line, "/")
    return _content(steps, index) if index < len(steps) else None


def _writes(names: list[str], step: Step, change: Change = "edited", shown: Shown = "name") -> list[Write]:
    return [Write(resolve(name, step.cwd), change, shown) for name in names]


def _remove(step: Step) -> list[Write]:
    shown: Shown = "index" if "--cached" in step.arguments else "name"
    return _writes(operands(step.arguments) or [UNKNOWN], step, "deleted", shown)  # As under `xargs`.


def _went_into(target: str, source: str) -> bool:
    """Return whether `source` went into the folder `target`, or became it. Only the disk can tell."""
    if UNKNOWN in target or not os.path.isdir(target):
        return False
    name = os.path.basename(source)
    return "." in name or UNKNOWN in name or os.path.lexists(os.path.join(target, name))


def _transfer(step: Step) -> list[Write]:
    """Return what `cp`, `mv` or `ln` writes."""
    names = operands(step.arguments, ("-t", "--target-directory", "-S", "-m"))
    folder = option(step.arguments, "t", "--target-directory")
    if folder:
        names.append(folder + "/")
    writes = []
    for name in names[:-1]:
        source = resolve(name, step.cwd)
        target = resolve(names[-1], step.cwd)
        if len(names) > 2 or names[-1].endswith(("/", ".")) or _went_into(target, source):
            target = os.path.join(target, os.path.basename(source))
        if step.program.endswith("mv"):
            writes.append(Write(source, "deleted"))
        origin = None if step.program == "ln" else source
        writes.append(Write(target, "created", origin=origin, is_copy=step.program == "cp"))
    return writes


def edits_in_place(step: Step) -> bool:
    return any(map(_IN_PLACE.match, step.arguments))


def _edit_in_place(step: Step) -> list[Write]:
    """For sed and perl, the first operand is the script unless an option gave one."""
    if not edits_in_place(step):
        return []
    script_options = list(filter(_SCRIPT_OPTION.fullmatch, step.arguments))
    names = [name for name in operands(step.arguments, script_options) if name not in (".bak", ".orig")]
    files = names if script_options else names[1:]
    return _writes(files or [UNKNOWN], step)


def _patch(step: Step) -> list[Write]:
    names = sorted(set(re.findall(_PATCHED_FILE, step.stdin or "")))
    return [] if {"--check", "--dry-run"}.intersection(step.arguments) else _writes(names or [UNKNOWN], step)


def _download(step: Step) -> list[Write]:
    name = option(step.arguments, "o" if step.program == "curl" else "O", "--output(?:-document)?")
    return _writes([name], step) if name and name != "-" else []


def _change_mode(step: Step) -> list[Write]:
    names = operands(step.arguments)
    return _writes(names if "-x" in step.arguments else names[1:], step, "edited", "mode")


WRITERS: dict[str, Callable[[Step], list[Write]]] = {
    **dict.fromkeys(("rm", "unlink", "git rm"), _remove),
    **dict.fromkeys(("mv", "git mv", "cp", "ln"), _transfer),
    **dict.fromkeys(("sed", "gsed", "perl"), _edit_in_place),
    **dict.fromkeys(("git apply", "patch"), _patch),
    **dict.fromkeys(("curl", "wget"), _download),
    "touch": lambda step: _writes(operands(step.arguments, ("-d", "-t", "-r")), step, "created", "touch"),
    "tee": lambda step: _writes(operands(step.arguments), step),
    "chmod": _change_mode,
}


def writes_of(steps: Sequence[Step], index: int) -> tuple[list[Write], list[Write]]:
    """Return the files that a step's output goes to, and those that its program writes by its arguments."""
    step = steps[index]
    redirected = [Write(path) for path in step.outputs]
    if step.program == "cat" and len(step.arguments) == 1 and not step.appends:  # `cat a > b` is a copy.
        origin = resolve(step.arguments[0], step.cwd)
        redirected = [Write(path, "created", origin=origin, is_copy=True) for path in step.outputs]
    named = WRITERS[step.program](step) if step.program in WRITERS else []
    shows_content = _content(steps, index) is not None
    for write in (*redirected, *named):
        write.step = index
        if shows_content:
            write.shown = "content"
    return redirected, [write for write in named if not write.path.startswith("/dev/")]
