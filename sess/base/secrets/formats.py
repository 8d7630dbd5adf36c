"""Credentials that are known by their own shape, or by the syntax around them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple


class Rule(NamedTuple):
    kind: str
    cues: tuple[str, ...]  # Lower-case substrings; a rule is compiled and run only when one occurs.
    pattern: str  # Group 1 is the secret.
    certain: bool = True


_PREFIXES = (
    "xai-", "gsk_", "pplx-", "r8_", "nvapi-", "dop_v1_", "doo_v1_", "shpat_", "shpss_", "dckr_pat_", "hvs.",
    "lin_api_", "ntn_", "glrt-", "gldt-", "glptt-", "glsa_", "GOCSPX-", "ATATT3", "sbp_", "sb_secret_",
    "dapi", "sntrys_", "sntryu_", "tskey-", "AGE-SECRET-KEY-", "PMAK-", "sq0atp-", "sq0csp-", "figd_",
    "tvly-", "pcsk_", "lsv2_", "csk-", "pul-", "nfp_", "rubygems_", "pscale_", "xkeysib-", "glc_", "NRAK-",
)  # fmt: skip
# A token also begins after an escape, as in a JSON string or a URL.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][02ADad]))"
_PEM_GAP = r"(?:\\[rn]|[\s>])*+"
_PEM_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{0,100}+"
_RULES = (
    Rule(
        "private key",
        ("private key",),
        # One that was cut short ends with its last line of key, so that the text below it stays.
        rf"(?s)(-----BEGIN [A-Z ]{{0,30}}PRIVATE KEY[A-Z ]{{0,10}}-----(?:{_PEM_GAP}(?:{_PEM_HEADER}|"
        r"[\w+/=]{9})(?:(?!-----BEGIN).)*?-----END [A-Z ]{0,50}-----|"
        rf"(?:{_PEM_GAP}(?:{_PEM_HEADER}|(?![A-Za-z][a-z]*+(?![\w+/=]))[\w+/=]{{9,}}+))++))",
    ),
    Rule("private key", ("client-key-data",), r"client-key-data\W{1,4}([A-Za-z0-9+/]{40,}=*)"),  # kubeconfig
    Rule("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), rf"{_START}(gh[pousr]_\w{{16,}})"),
    Rule("GitHub token", ("github_pat_",), r"(github_pat_\w{20,})"),
    Rule("GitLab token", ("glpat-",), r"(glpat-[\w-]{16,})"),
    Rule(
        "API key",
        ("sk-",),  # `sk-1234-add-login` is a branch.
        rf"{_START}(?<!-)(sk-(?!\d{{1,6}}-[a-z])"
        r"(?:(?:ant|proj)-|(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Za-z0-9]{12}))[\w-]{16,})",
    ),
    Rule("API key", ("sk_",), rf"{_START}(sk_[0-9a-f]{{32,}})"),
    Rule(
        "Stripe key", ("k_live_", "k_test_", "whsec_"), rf"{_START}((?:[sr]k_(?:live|test)|whsec)_\w{{16,}})"
    ),
    Rule("AWS key", ("akia", "asia"), rf"{_START}(A[KS]IA[0-9A-Z]{{16}})(?![A-Za-z0-9])"),
    Rule("AWS key", ("akia",), r"AKIA[0-9A-Z]{16}\W{1,8}(?![0-9a-f]{40})([A-Za-z0-9+/]{40})(?![\w+/])"),
    Rule("Google key", ("aiza", "ya29."), rf"{_START}((?:AIza|ya29\.(?:[\w-]{{1,8}}\.)?)[\w-]{{30,}})"),
    Rule("Slack token", ("xox", "xapp-"), rf"{_START}((?:xox[abcdeprs]|xapp)-[\w%-]{{10,}})"),
    Rule("Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/[a-z]{1,12}/([\w/]{20,})"),
    Rule("package token", ("npm_", "hf_", "pypi-"), r"\b((?:npm|hf)_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,})"),
    Rule(
        "access token",
        tuple(map(str.lower, _PREFIXES)),
        rf"(?<![\w-])((?:{'|'.join(map(re.escape, _PREFIXES))})(?=[\w-]{{0,60}}[A-Za-z0-9]{{16}})"
        r"(?=[\w-]{0,60}\d)[\w=-]{20,})",
    ),
    Rule("Telegram token", (":aa",), r"(?<!\d)\d{8,12}:(AA[\w-]{30,})"),
    Rule("Discord webhook", ("/api/webhooks/",), r"/api/webhooks/\d{10,30}/([\w-]{30,})"),
    Rule("SendGrid key", ("sg.",), r"\b(SG\.[\w-]{16,}\.[\w-]{16,})"),
    Rule("JSON web token", ("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{3,}\.[\w-]{4,})"),
    Rule(
        "password in a URL",
        ("://",),
        r"://[^\s/:]{0,200}:(?!\d+\?\w+=)([^\s/]{1,200}|(?!\d*/)[^\s@\"']{1,200})@(?!sha256:)[\w\[]",
        False,
    ),
    Rule("password in a URL", ("@tcp(",), r"\w:([^\s:]{1,200})@tcp\(", False),
    Rule("token in a URL", ("://",), r"://([A-Za-z0-9_]{24,200})@", False),
    Rule(
        "signed URL", ("sig=", "signature="), r"(?i)[?&](?:x-\w{3,4}-)?sig(?:nature)?=([\w%+/=-]{20,})", False
    ),
    Rule(
        "authorization",
        ("bearer ", "authorization"),
        r"(?i)(?:\bbearer|authorization[\"']?: ?[\"']?(?:basic|token|bot)) "
        r"(?!(?-i:[a-z/_-]{0,40}(?:auth|token|scheme|header|credential|middleware)[a-z/_-]{0,40})\b(?![+=~]))"
        r"([\w.~+/=-]{12,})",
        False,
    ),
    Rule(
        "cookie",
        ("cookie:",),
        r"(?i)\bcookie: ?(?:[^\s;]{1,40}; ){0,9}?[\w.-]{1,60}=([^\s'\"]{12,}+(?:(?<=;) [^\s'\"]++)*)",
        False,
    ),
    Rule(
        "password",
        ("curl",),
        r"\bcurl\b(?:[^\n]|(?<=\\)\n){0,400}?\s(?:-u|--user)[ =]?['\"]?[^\s:]{1,80}:([^\s'\"]+)",
        False,
    ),
    Rule(
        "password",
        ("sql", "sshpass", "redis-cli", " login ", "mongo"),
        r"\b(?:mysql\w{0,8} [^\n]{0,200}?(?<= )-p|sshpass -p ?|redis-cli [^\n]{0,200}?(?<= )-a |"
        r"(?:(?:docker|podman|az) login|mongo(?:sh|dump|restore)) [^\n]{0,200}?(?<= )-p |"
        r"sqlcmd [^\n]{0,200}?(?<= )-P )['\"]?([^\s'\"]+)",
        False,
    ),
    Rule("credential", ('"auth"', "_auth="), r'(?:"auth": ?"|\b_auth=)([A-Za-z0-9+/]{16,}=*)', False),
    Rule("AWS key", ("secret_access_key ",), r"secret_access_key ([A-Za-z0-9+/]{40})\b", False),
    Rule("password", ("identified ",), r"(?i)\bidentified (?:with \w+ )?by ['\"]([^'\"\n]{1,200})", False),
)
_SEPARATOR_PAIRS = re.compile(r"[_-](?<=(..))")  # Such as `p_` in `ghp_`.


@cache
def _cues_by_pair() -> dict[str, list[str]]:
    """Group the cues by their first `_` or `-` and the letter before it. Those without one go under ""."""
    groups: dict[str, list[str]] = {}
    for rule in _RULES:
        for cue in rule.cues:
            pairs = _SEPARATOR_PAIRS.findall(cue)
            groups.setdefault(pairs[0] if pairs else "", []).append(cue)
    return groups


def _cues_in(lowered: str) -> set[str]:
    """Return the cues that occur in a text. One pass for its pairs rules most of them out."""
    groups = _cues_by_pair()
    pairs = groups.keys() & {"", *_SEPARATOR_PAIRS.findall(lowered)}
    return {cue for pair in pairs for cue in groups[pair] if cue in lowered}


def find_by_format(text: str, lowered: str) -> Iterator[tuple[Rule, re.Match[str]]]:
    """Yield each match of a known format, with its rule. `lowered` is `text` in lower case."""
    cues = _cues_in(lowered)
    if not cues:
        return
    for rule in _RULES:
        if not cues.isdisjoint(rule.cues):
            for match in re.finditer(rule.pattern, text):
                yield rule, match
