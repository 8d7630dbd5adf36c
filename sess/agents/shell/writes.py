"""Which files a shell command writes by name, and what its text shows of their content."""

import os
import re
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from sess.agents.changes import Change, Shown
from sess.agents.shell.steps import Step, operands, option, resolve
from sess.agents.shell.syntax import UNKNOWN

# Any other option may reverse the patch, only check it, or send it elsewhere.
_PLAIN_PATCH_OPTIONS = frozenset({"-", "-p0", "-p1", "-s", "-v", "-3", "--3way", "--index", "--recount"})
_PATCH_HEADER = re.compile(r"(?m)^--- ([^\t\n]++).*\n\+\+\+ ([^\t\n]++).*\n@@")
_IN_PLACE = re.compile(r"--in-place|-[0Eelnprsuwz]*i")
_SCRIPT_OPTION = re.compile(r"-[a-zA-Z0-9]*e|-f|--file|--expression")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "\\": "\\"}


class Write(Struct, frozen=True):
    path: str
    change: Change
    shown: Shown = "name"
    origin: str | None = None  # What a move or a copy made it from.
    is_copy: bool = False
    step: int = 0  # The index of the step that writes it.


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[0]), text)


def _printed(step: Step) -> str | None:
    """Return what a step prints, where its text shows that."""
    arguments = step.arguments
    if step.program in ("cat", "tee"):
        return step.stdin
    if step.program == "echo":
        flag = arguments[0] if arguments and arguments[0] in ("-n", "-e") else ""
        text = " ".join(arguments[bool(flag) :])
        if flag == "-e":
            text = _unescaped(text)
        return text if flag == "-n" else f"{text}\n"
    if step.program == "printf" and arguments:
        template = _unescaped(arguments[0])
        return "".join(template.replace("%s", value) for value in arguments[1:] or [""])
    return "" if step.program in ("", ":") else None


def content_written(steps: Sequence[Step], index: int) -> str | None:
    """Return all that a step leaves in the files it writes, where the command's text shows that."""
    step = steps[index]
    if step.appends or (step.program == "tee" and {"-a", "--append"} & set(step.arguments)):
        return None
    if step.program == "ln":
        is_symbolic = any(argument.startswith("-") and "s" in argument for argument in step.arguments)
        return next(iter(operands(step.arguments)), None) if is_symbolic else None
    if step.program == "tee" and step.joiner == "|" and index > 0:
        step = steps[index - 1]
    content = _printed(step)
    return None if content is None or UNKNOWN in content else content


def _writes_to(names: Sequence[str], step: Step, change: Change, shown: Shown = "name") -> list[Write]:
    return [Write(resolve(name, step.cwd), change, shown) for name in names]


def _remove(step: Step) -> list[Write]:
    if "--cached" in step.arguments:
        return []
    return _writes_to(operands(step.arguments), step, "deleted")


def _went_into(target: str, source: str) -> bool:
    """Return whether `source` went into the folder `target`, or became it. Only the disk can tell."""
    if UNKNOWN in target or not os.path.isdir(target):
        return False
    name = os.path.basename(source)
    return "." in name or UNKNOWN in name or os.path.lexists(os.path.join(target, name))


def _transfers(step: Step) -> list[tuple[str, str]]:
    """Return each source of a `cp`, `mv` or `ln` with its target."""
    names = operands(step.arguments, ("-t", "--target-directory", "-S", "-m"))
    folder = option(step.arguments, "t", "--target-directory")
    if folder:
        names.append(folder + "/")
    if len(names) < 2:
        return []
    *sources, target = (resolve(name, step.cwd) for name in names)
    if len(sources) > 1 or names[-1].endswith(("/", ".")) or _went_into(target, sources[0]):
        return [(source, os.path.join(target, os.path.basename(source))) for source in sources]
    return [(sources[0], target)]


def _copy(step: Step) -> list[Write]:
    return [Write(target, "created", origin=source, is_copy=True) for source, target in _transfers(step)]


def _link(step: Step) -> list[Write]:
    return [Write(target, "created") for _, target in _transfers(step)]


def _move(step: Step) -> list[Write]:
    writes = []
    for source, target in _transfers(step):
        writes += [Write(source, "deleted"), Write(target, "created", origin=source)]
    return writes


def _edit_in_place(step: Step) -> list[Write]:
    """For sed and perl, the first operand is the script unless an option gave one."""
    if not any(map(_IN_PLACE.match, step.arguments)):
        return []
    script_options = [argument for argument in step.arguments if _SCRIPT_OPTION.fullmatch(argument)]
    names = [name for name in operands(step.arguments, script_options) if name not in (".bak", ".orig")]
    return _writes_to(names if script_options else names[1:], step, "edited")


def _patch(step: Step) -> list[Write]:
    if not _PLAIN_PATCH_OPTIONS.issuperset(step.arguments):
        return []
    writes = []
    for old, new in _PATCH_HEADER.findall(step.stdin or ""):
        name = old if new == "/dev/null" else new
        if "-p0" not in step.arguments:
            name = name.partition("/")[2] or name
        if new == "/dev/null":
            writes += _writes_to([name], step, "deleted")
        else:
            writes += _writes_to([name], step, "created" if old == "/dev/null" else "edited")
    return writes


def _touch(step: Step) -> list[Write]:
    return _writes_to(operands(step.arguments, ("-d", "-t", "-r")), step, "created", "touch")


def _change_mode(step: Step) -> list[Write]:
    names = operands(step.arguments)
    return _writes_to(names if "-x" in step.arguments else names[1:], step, "edited", "mode")


def _tee(step: Step) -> list[Write]:
    return _writes_to(operands(step.arguments), step, "edited")


def _download(step: Step) -> list[Write]:
    if step.program == "curl":
        name = option(step.arguments, "o", "--output")
    else:
        name = option(step.arguments, "O", "--output-document")
    return _writes_to([name], step, "edited") if name and name != "-" else []


WRITERS: dict[str, Callable[[Step], list[Write]]] = {
    "rm": _remove,
    "unlink": _remove,
    "git rm": _remove,
    "mv": _move,
    "git mv": _move,
    "cp": _copy,
    "ln": _link,
    "sed": _edit_in_place,
    "gsed": _edit_in_place,
    "perl": _edit_in_place,
    "git apply": _patch,
    "patch": _patch,
    "touch": _touch,
    "chmod": _change_mode,
    "tee": _tee,
    "curl": _download,
    "wget": _download,
}


def _completed(writes: list[Write], steps: Sequence[Step], index: int) -> list[Write]:
    """Return the writes whose paths are known, each with its step and with what the text shows of it."""
    known = []
    for write in writes:
        if UNKNOWN in write.path or write.path.startswith("/dev/"):
            continue
        if content_written(steps, index) is not None:
            write = replace(write, shown="content")
        known.append(replace(write, step=index))
    return known


def redirected_by(steps: Sequence[Step], index: int) -> list[Write]:
    """Return the files that a step's output goes to. `cat a > b` is a copy."""
    step = steps[index]
    if step.program == "cat" and len(step.arguments) == 1 and not step.appends:
        origin = resolve(step.arguments[0], step.cwd)
        writes = [Write(path, "created", origin=origin, is_copy=True) for path in step.outputs]
    else:
        writes = [Write(path, "edited") for path in step.outputs]
    return _completed(writes, steps, index)


def named_by(steps: Sequence[Step], index: int) -> list[Write]:
    """Return the files that a step's program writes, going by its arguments."""
    writer = WRITERS.get(steps[index].program)
    return _completed(writer(steps[index]), steps, index) if writer else []
