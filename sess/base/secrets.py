"""Finding and masking credentials in text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from sess.base.lazy import regex

MASK = "[redacted]"


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    certain: bool  # Known by its issuer's format, not just by the name that it is assigned to.


class _Rule(NamedTuple):
    kind: str
    cues: tuple[str, ...]  # Lower-case substrings; a rule is compiled and run only when one occurs.
    pattern: str  # Group 1 is the secret.
    certain: bool = True


_NAMES = ("password", "passwd", "passphrase", "pwd", "secret", "token", "credential", "credentials")
# These name a credential only after one of their words; else their value must look random.
_VAGUE_NAMES = {
    "key": ("api", "access", "private", "secret", "auth"),
    "key_base": ("secret",),
    "pass": ("db", "smtp", "mail", "admin", "redis", "mysql", "pg"),
    "auth": (),
}
_PREFIXES = (
    "xai-", "gsk_", "pplx-", "r8_", "nvapi-", "dop_v1_", "doo_v1_", "shpat_", "shpss_", "dckr_pat_", "hvs.",
    "lin_api_", "ntn_", "glrt-", "gldt-", "glptt-", "glsa_", "GOCSPX-", "ATATT3", "sbp_", "sb_secret_",
    "dapi", "sntrys_", "sntryu_", "tskey-", "AGE-SECRET-KEY-", "PMAK-", "sq0atp-", "sq0csp-", "figd_",
)  # fmt: skip
_RULES = (
    _Rule(
        "private key",
        ("private key",),
        r"(?s)(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:\\n|\s)+[\w+/=:-]{9}.*?"
        r"(?:-----END [A-Z ]{0,50}-----|\Z))",
    ),
    _Rule("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"(?<![A-Za-z0-9])(gh[pousr]_\w{16,})"),
    _Rule("GitHub token", ("github_pat_",), r"(github_pat_\w{20,})"),
    _Rule("GitLab token", ("glpat-",), r"(glpat-[\w-]{16,})"),
    _Rule("API key", ("sk-",), r"(?<![A-Za-z0-9-])(sk-(?:(?:ant|proj)-|(?=[\w-]{0,60}\d))[\w-]{16,})"),
    _Rule("Stripe key", ("k_live_", "k_test_", "whsec_"), r"\b((?:[sr]k_(?:live|test)|whsec)_\w{16,})"),
    _Rule("AWS key", ("akia", "asia"), r"\b(A[KS]IA[0-9A-Z]{16})\b"),
    _Rule("Google key", ("aiza", "ya29."), r"\b((?:AIza|ya29\.)[\w-]{30,})"),
    _Rule("Slack token", ("xox", "xapp-"), r"\b((?:xox[abeprs]|xapp)-[\w-]{10,})"),
    _Rule("Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/([\w/]{20,})"),
    _Rule("package token", ("npm_", "hf_", "pypi-"), r"\b((?:npm|hf)_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,})"),
    _Rule(
        "access token",
        tuple(map(str.lower, _PREFIXES)),
        rf"(?<![\w-])((?:{'|'.join(map(re.escape, _PREFIXES))})(?=[\w-]{{0,60}}[A-Za-z0-9]{{16}})"
        r"(?=[\w-]{0,60}\d)[\w=-]{20,})",
    ),
    _Rule("Telegram token", (":aa",), r"\b\d{8,12}:(AA[\w-]{30,})"),
    _Rule("Discord webhook", ("/api/webhooks/",), r"/api/webhooks/\d{10,30}/([\w-]{30,})"),
    _Rule("SendGrid key", ("sg.",), r"\b(SG\.[\w-]{16,}\.[\w-]{16,})"),
    _Rule("JSON web token", ("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{4,})"),
    _Rule(
        "password in a URL",
        ("://",),
        r"://[^\s/:@]{0,200}:([^\s/]{1,200}|(?!\d*/)[^\s@\"']{1,200})@[\w\[]",
        False,
    ),
    _Rule("token in a URL", ("://",), r"://([A-Za-z0-9_]{24,200})@", False),
    _Rule(
        "signed URL", ("sig=", "signature="), r"(?i)[?&](?:x-\w{3,4}-)?sig(?:nature)?=([\w%+/=-]{20,})", False
    ),
    _Rule(
        "authorization",
        ("bearer ", "basic ", "authorization"),
        r"(?i)(?:\bbearer|authorization[\"']?: ?[\"']?(?:basic|token)) ([\w.~+/=-]{12,})",
        False,
    ),
    _Rule(
        "cookie", ("cookie:",), r"(?i)\bcookie: ?[\w.-]{1,60}=([^\s'\"]{12,}+(?:(?<=;) [^\s'\"]++)*)", False
    ),
    _Rule(
        "password", ("curl",), r"\bcurl\b[^\n]{0,200}? (?:-u|--user) ?['\"]?[^\s:]{1,80}:([^\s'\"]+)", False
    ),
    _Rule(
        "password",
        ("mysql", "sshpass", "redis-cli", " login "),
        r"\b(?:mysql\w{0,8} [^\n]{0,200}?(?<= )-p|sshpass -p ?|redis-cli [^\n]{0,200}?(?<= )-a |"
        r"(?:docker|podman|az) login [^\n]{0,200}?(?<= )-p )['\"]?([^\s'\"]+)",
        False,
    ),
)
_BARE = r"(?=[^\s.]{0,80}\d)(?=\S{0,80}[A-Za-z])([\w+/!@#$%^&*~-]{7,}+=*+(?:\.[\w-]{6,})*+)(?![(\[]|\.\w)"
_JOINT = r"""(?:\\?["'`]|\*\*)?(?:[ \t]{0,20}(?::=|=>|:|=(?= |\\?["'`]))(?:\*\*)?[ \t]{0,20}| is:? )"""
# What may follow a name such as `token`. Group 1 is the secret.
_ASSIGNMENTS = (
    rf"""{_JOINT}\\?["']([^"'\n]{{6,200}}?)\\?["']""",
    r"=([^\s\"'`,;&(){}\[\]=]{4,}+)(?![(\[])",
    rf"(?:{_JOINT}`?|>(?=[^<]{{1,200}}</)){_BARE}",
)
_SPACED = f" {_BARE}"
# Long, with a digit and an unbroken run that no name made of words has. A commit id is not one.
_RANDOM = (
    r"""[\s:="'`*\\]{1,8}(?:is:?\s["'`]?)?(?![0-9a-f]{40}\b)(?=[\w+/-]{0,40}[A-Za-z0-9]{16})"""
    r"(?=(?:[A-Za-z_+/-]{0,20}\d){3})([\w+/-]{20,}+=*+)(?![(\[]|\.\w)"
)
_PLACEHOLDER = r"(?i)[$<{%*].*|\[redacted\]?|x{3,}|\.{3}|…|none|null|true|false"
_JOINS = regex(r"[_-](?<=(..))")  # The pairs such as `p_` in `ghp_`.


@cache
def _cues_by_join() -> dict[str, list[str]]:
    """Most cues hold a join, so one pass over a text rules most of them out."""
    groups: dict[str, list[str]] = {}
    for cue in {cue for rule in _RULES for cue in rule.cues}:
        groups.setdefault(next(iter(_JOINS.findall(cue)), ""), []).append(cue)
    return groups


def _cues_in(lowered: str) -> set[str]:
    groups, joins = _cues_by_join(), {"", *(join[1] for join in _JOINS.finditer(lowered))}
    return {cue for join in joins for cue in groups.get(join, ()) if cue in lowered}


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return regex(pattern)


def _value_patterns(name: str, before: str) -> tuple[str, ...]:
    """What counts as a secret after this name. `before` is the text that leads up to it."""
    qualifier = before.rstrip(" _-")
    if name in _VAGUE_NAMES and not qualifier.endswith(_VAGUE_NAMES[name]):
        return () if qualifier.endswith(("public", "pub", "cache", "idempotency")) else (_RANDOM,)
    is_spaced = name == "password" or before.rpartition(" ")[2].startswith("--")
    return (*_ASSIGNMENTS, _SPACED if is_spaced else _RANDOM)


def _assigned(text: str, lowered: str) -> Iterator[re.Match[str]]:
    for name in (*_NAMES, *_VAGUE_NAMES):
        start = lowered.find(name)
        while start >= 0:
            end = start + len(name)
            if not lowered[end : end + 1].isalnum():
                patterns = _value_patterns(name, lowered[max(start - 30, 0) : start])
                yield from filter(None, (_compiled(each).match(text, end) for each in patterns))
            start = lowered.find(name, end)


def _matches(text: str) -> Iterator[Secret]:
    lowered = text.replace("İ", "I").lower()  # The one letter whose lower case would shift the positions.
    found = [("credential", False, match) for match in _assigned(text, lowered)]
    cues = _cues_in(lowered)
    for rule in _RULES if cues else ():
        if cues.intersection(rule.cues):
            found += [(rule.kind, rule.certain, match) for match in _compiled(rule.pattern).finditer(text)]
    for kind, certain, match in found:
        if not _compiled(_PLACEHOLDER).fullmatch(match[1]):
            yield Secret(kind, *match.span(1), certain)


def find_secrets(text: str) -> list[Secret]:
    """Every credential in `text`, in order, with overlapping finds joined."""
    found: list[Secret] = []
    for secret in sorted(_matches(text), key=lambda each: (each.start, not each.certain)):
        if found and secret.start < found[-1].end:
            last = found[-1]
            found[-1] = last._replace(end=max(last.end, secret.end), certain=last.certain or secret.certain)
        else:
            found.append(secret)
    return found


def mask_secrets(text: str) -> str:
    pieces, position = [], 0
    for secret in find_secrets(text):
        pieces += [text[position : secret.start], MASK]
        position = secret.end
    return "".join(pieces) + text[position:]
