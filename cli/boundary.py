"""The one error boundary: every failure leaves as a message and an exit code."""

import io
import os
import sys
from collections.abc import Sequence
from itertools import pairwise

import typer

from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.notices import listen
from sess.base.text import safe
from sess.cli.app import build_app
from sess.cli.bug_report import log_bug
from sess.cli.output import Styled, progress_line, show, show_json, silence, tell, tell_warnings
from sess.cli.wrapping import tell_folded

_INTERRUPTED = 130
_PIPE_CLOSED = 141  # As if ended by SIGPIPE.


def run(arguments: Sequence[str]) -> int:
    """Run the command that `arguments` name, and return its exit code."""
    _prepare_streams()
    listen(progress_line)
    try:
        code = _run_and_report(arguments)
        sys.stdout.flush()
        tell_warnings()
    except OSError as error:
        return _report_lost_output(error)
    finally:
        progress_line.clear()
    return code


def _prepare_streams() -> None:
    """Replace a closed standard stream, and let output survive a character that the terminal lacks."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 - stays open until exit
        elif mode == "w" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def _run_and_report(arguments: Sequence[str]) -> int:
    try:
        return _dispatch(arguments)
    except BrokenPipeError:
        raise
    except Exception as error:
        return _report(_as_sess_error(error), as_json=_wants_json(arguments))


def _dispatch(arguments: Sequence[str]) -> int:
    command = typer.main.get_command(build_app())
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
        if type(error).__name__ == "NoArgsIsHelpError":  # typer does not export this class.
            show(error.format_message())
            return UsageError.exit_code
        raise UsageError(error.format_message(), _usage_hint(error)) from error


def _usage_hint(error: typer.TyperException) -> str:
    context = getattr(error, "ctx", None)
    hint = f"See `{context.command_path if context else 'sess'} --help`."
    if hasattr(error, "possibilities"):  # An unknown option.
        hint += " Put `--` before text that starts with a dash."
    return hint


def _wants_json(arguments: Sequence[str]) -> bool:
    """Whether to report a failure as JSON. It may be the parsing that failed, so typer cannot say."""
    if "--json" in arguments or "--format=json" in arguments:
        return True
    return ("--format", "json") in pairwise(arguments)


def _as_sess_error(error: Exception) -> SessError:
    if isinstance(error, SessError):
        return error
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return SessError(
            f"{place}{error.strerror or error}.", "Check the path, its permissions and the free space."
        )
    return SessError(f"sess hit a bug ({type(error).__name__}).", log_bug(error))


def _report(error: SessError, *, as_json: bool) -> int:
    if as_json:
        show_json({"error": safe(str(error)), **error.details})
    if error.exit_code == DecisionNeededError.exit_code:
        tell_folded(safe(error.message))
    else:
        tell_folded(Styled("error: ", "red"), safe(error.message))
    if error.hint:
        tell_folded(safe(error.hint))
    return error.exit_code


def _report_lost_output(error: OSError) -> int:
    silence(sys.stdout)
    tell_warnings()  # A warning may say where the only copy of something is.
    if isinstance(error, BrokenPipeError):
        return _PIPE_CLOSED
    tell(Styled("error: ", "red"), f"Cannot write the output: {error.strerror}.")
    tell("Check where it is sent. Any change that the command made stands.")
    return 1
