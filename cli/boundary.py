"""The one error boundary: every failure leaves as a message and an exit code."""

import io
import os
import re
import sys
from collections.abc import Sequence
from itertools import pairwise

import typer
from typer.core import TyperArgument, TyperGroup

from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.notices import listen
from sess.base.text import safe
from sess.cli.app import build_app
from sess.cli.output import Styled, progress_line, show, show_json, silence, tell, tell_warnings

INTERRUPTED = 130
_PIPE_CLOSED = 141  # As if ended by SIGPIPE.


def run(arguments: Sequence[str]) -> int:
    """Run the command that `arguments` name, and return its exit code."""
    _prepare_streams()
    listen(progress_line)
    try:
        code = _run_and_report(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        silence(sys.stdout)
        code = _PIPE_CLOSED
    except OSError as error:
        silence(sys.stdout)
        hint = "Check where it is sent. Any change that the command made stands."
        code = _report(SessError(f"Cannot write the output: {error.strerror}.", hint))
    finally:
        progress_line.clear()
    tell_warnings()  # Also when the output is lost: a warning may say where the only copy of something is.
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
        command = typer.main.get_command(build_app())
        if "_SESS_COMPLETE" in os.environ:
            command.main(list(arguments), "sess")  # It prints the completions, and exits.
        with command.make_context("sess", list(arguments) or ["--help"]) as context:
            return int(command.invoke(context) or 0)
    except typer.Exit as stop:
        return stop.exit_code
    except (KeyboardInterrupt, EOFError, typer.Abort):
        return INTERRUPTED
    except BrokenPipeError:
        raise
    except Exception as error:
        if type(error).__name__ == "NoArgsIsHelpError":  # typer does not export this class.
            show(str(error))
            return UsageError.exit_code
        return _report(_as_sess_error(error), as_json=_wants_json(arguments))


def _wants_json(arguments: Sequence[str]) -> bool:
    """Whether to report a failure as JSON. It may be the parsing that failed, so typer cannot say."""
    if "--json" in arguments or "--format=json" in arguments:
        return True
    return ("--format", "json") in pairwise(arguments)


def _as_sess_error(error: Exception) -> SessError:
    if isinstance(error, SessError):
        return error
    if isinstance(error, typer.TyperException):
        return UsageError(error.format_message(), _usage_hint(error))
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        hint = "Check the path, its permissions and the free space."
        return SessError(f"{place}{error.strerror or error}.", hint)
    from sess.cli.bug_report import log_bug

    return SessError(f"sess hit a bug ({type(error).__name__}).", log_bug(error))


def _usage_hint(error: typer.TyperException) -> str:
    """Return how to mend a command line that typer has refused."""
    context = getattr(error, "ctx", None)
    if context is None:
        return "See `sess --help`."
    hint = f"See `{context.command_path} --help`."
    if not hasattr(error, "possibilities"):  # Only the error for an unknown option has these.
        example = re.search(r"Example: .*", context.command.help or "")
        return f"{hint} {example[0]}" if example else hint
    if isinstance(context.command, TyperGroup):
        return f"Options go after the command, as in `sess status -C DIR`. {hint}"
    if any(isinstance(parameter, TyperArgument) for parameter in context.command.params):
        return f"{hint} Put `--` before a single word that starts with a dash."
    return hint


def _report(error: SessError, *, as_json: bool = False) -> int:
    if as_json:
        show_json({"error": safe(str(error)), **error.details})
    is_question = error.exit_code == DecisionNeededError.exit_code
    label = "" if is_question else Styled("error: ", "red")
    tell(label, safe(error.message), indent=2)
    if error.hint:
        tell(safe(error.hint), indent=2)
    return error.exit_code
