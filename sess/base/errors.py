"""The failures that `sess` expects. Anything else that reaches the error boundary is a bug."""

from collections.abc import Mapping


class SessError(Exception):
    """A failure with a message for the person, a `hint` at the fix, and `details` for the JSON output."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "", details: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.details = dict(details or {})

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".rstrip()


class UsageError(SessError):
    """The command line asks for something impossible."""

    exit_code = 2


class DecisionNeededError(SessError):
    """A person must choose and cannot be prompted. The hint names the flags that answer."""

    exit_code = 3


class NewerFormatError(SessError):
    """A later release wrote this file, so it is left alone."""

    def __init__(self, name: object, found: object) -> None:
        message = f"{name} is in format {found}, newer than this release of sess reads."
        super().__init__(message, "Upgrade sess.")
