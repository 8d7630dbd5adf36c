"""The options that every command takes."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from sess.base.errors import SessError


class Common(NamedTuple):
    json: bool
    folder: Path
    offline: bool
    session: str | None


def _common(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON value.")] = False,
    folder: Annotated[
        Path | None, typer.Option("-C", metavar="DIR", help="Run as if started in DIR.")
    ] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Do not ask GitHub.")] = False,
    selector: Annotated[
        str | None,
        typer.Option(
            "--session", metavar="X", help="A session's id, id prefix, name or transcript, or `none`."
        ),
    ] = None,
) -> Common:
    try:
        return Common(as_json, (folder or Path()).absolute(), offline, selector)
    except FileNotFoundError as error:
        raise SessError(
            "The current folder no longer exists.", "Change to another, or pass -C DIR."
        ) from error


def with_common_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adapt `command(common, ...) -> exit code` for typer, which reads options from a signature."""
    shared = inspect.signature(_common).parameters
    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]
    parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in (*own, *shared.values())]

    def run(**values: Any) -> int:
        common = _common(**{name: values.pop(name) for name in shared})
        return command(common, **values)

    run.__doc__ = command.__doc__
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    return run
