"""Which kind of failure a model provider's error message reports, whichever client passes it on."""

import re
from typing import Literal

ErrorKind = Literal[
    "rate_limited", "usage_limit", "overloaded", "auth", "billing", "context_full", "api_error"
]

# The first that fits decides. A provider may call a rate limit a quota, and mention billing beside it.
_KINDS: tuple[tuple[ErrorKind, str], ...] = (
    ("rate_limited", r"^rate_limit_error"),  # Copilot CLI names the kind, and tells this from a quota.
    ("context_full", r"prompt is too long|context.?(?:limit|window|overflow)|token count.{0,80}exceeds"),
    ("usage_limit", r"usage.limit|hit your|(?<!rate )limit reached|out of extra usage"),
    ("usage_limit", r"^quota_error|daily quota|exhausted your|quota will reset"),
    ("billing", r"billing_error|insufficient_quota|spending cap|credit|\b402\b"),
    ("auth", r"\b40[13]\b|auth(?:entication_|orization_|error)|unauth(?:ori[sz]ed|enticated)|api.key|/login"),
    ("rate_limited", r"\b429\b|rate.?limit|resource.exhausted|quota metric"),
    ("billing", r"quota|billing"),
    ("overloaded", r"overloaded|at capacity|high demand|\b5(?:03|29)\b"),
)


def error_kind(message: str) -> ErrorKind:
    """Return the kind of an error, from its message together with any code that the client recorded."""
    for kind, pattern in _KINDS:
        if re.search(pattern, message, re.IGNORECASE):
            return kind
    return "api_error"
