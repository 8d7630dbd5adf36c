"""The one error boundary: every failure leaves as a message and an exit code."""

import io
import os
import sys
from collections.abc import Sequence
from itertools import pairwise

import typer

from sess import __version__
from sess.base.errors import SessError, UsageError
from sess.base.progress import listen
from sess.base.text import safe
from sess.cli.app import build_app
from sess.cli.output import Styled, progress_line, show, show_json, silence, tell, tell_warnings
from sess.cli.wrapping import tell_folded

_INTERRUPTED = 130
_PIPE_CLOSED = 141  # As if ended by SIGPIPE.


def run(arguments: Sequence[str]) -> int:
    _prepare_streams()
    listen(progress_line)
    try:
        try:
            code = _dispatch(arguments)
        except BrokenPipeError:
            raise
        except Exception as error:
            code = _report(_explained(error), _wants_json(arguments))
        sys.stdout.flush()
        tell_warnings()
    except OSError as error:
        silence(sys.stdout)
        tell_warnings()  # One may say where the only copy of something is.
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        tell(Styled("error: ", "red"), f"Cannot write the output: {error.strerror}.")
        tell("Check where it is sent. Any change that the command made stands.")
        return 1
    finally:
        progress_line.clear()
    return code


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 - stands in until exit
        elif mode == "w" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def _dispatch(arguments: Sequence[str]) -> int:
    command = typer.main.get_command(build_app(arguments))
    if "_SESS_COMPLETE" in os.environ:
        return int(command.main(list(arguments), "sess") or 0)
    try:
        with command.make_context("sess", list(arguments) or ["--help"]) as context:
            return int(command.invoke(context) or 0)
    except typer.Exit as stop:
        return stop.exit_code
    except (KeyboardInterrupt, EOFError, typer.Abort):
        return _INTERRUPTED
    except typer.TyperException as error:
        if type(error).__name__ == "NoArgsIsHelpError":
            show(error.format_message())
            return UsageError.exit_code
        usage = getattr(getattr(error, "ctx", None), "command_path", "sess")
        raise UsageError(error.format_message(), f"See `{usage} --help`.") from error


def _wants_json(arguments: Sequence[str]) -> bool:
    return bool({"--json", "--format=json"} & set(arguments)) or ("--format", "json") in pairwise(arguments)


def _explained(error: Exception) -> SessError:
    if isinstance(error, SessError):
        return error
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return SessError(
            f"{place}{error.strerror or error}.", "Check the path, its permissions and the free space."
        )
    return SessError(f"sess hit a bug ({type(error).__name__}).", log_bug(error))


def log_bug(error: Exception) -> str:
    import traceback

    from sess.base.files import write_atomic
    from sess.base.state import Store

    report = f"sess {__version__}, Python {sys.version}\n{''.join(traceback.format_exception(error))}"
    try:
        path = Store().writable() / "error.log"
        write_atomic(path, safe(report), mode=0o600)
    except SessError:
        return "Set SESS_STATE_DIR to a writable folder and run it again to get a log to report."
    return f"Please report it, with {path}."


def _report(error: SessError, as_json: bool) -> int:
    if as_json:
        show_json({"error": safe(str(error)), **error.details})
    label = Styled("error: ", "red") if error.exit_code != 3 else ""
    tell_folded(label, safe(error.message))
    if error.hint:
        tell_folded(safe(error.hint))
    return error.exit_code
