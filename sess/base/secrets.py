"""Finding and masking credentials in text."""

import re
from collections.abc import Iterable, Iterator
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
    _Rule(
        "private key",
        ("private key",),
        # One that was cut short ends with its last line of key, so that the text below it stays.
        rf"(?s)(-----BEGIN [A-Z ]{{0,30}}PRIVATE KEY[A-Z ]{{0,10}}-----(?:{_PEM_GAP}(?:{_PEM_HEADER}|"
        r"[\w+/=]{9})(?:(?!-----BEGIN).)*?-----END [A-Z ]{0,50}-----|"
        rf"(?:{_PEM_GAP}(?:{_PEM_HEADER}|(?![A-Za-z][a-z]*+(?![\w+/=]))[\w+/=]{{9,}}+))++))",
    ),
    _Rule("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), rf"{_START}(gh[pousr]_\w{{16,}})"),
    _Rule("GitHub token", ("github_pat_",), r"(github_pat_\w{20,})"),
    _Rule("GitLab token", ("glpat-",), r"(glpat-[\w-]{16,})"),
    _Rule(
        "API key",
        ("sk-",),  # `sk-1234-add-login` is a branch.
        rf"{_START}(?<!-)(sk-(?!\d{{1,6}}-[a-z])(?:(?:ant|proj)-|(?=[\w-]{{0,60}}\d))[\w-]{{16,}})",
    ),
    _Rule("API key", ("sk_",), rf"{_START}(sk_[0-9a-f]{{32,}})"),
    _Rule(
        "Stripe key", ("k_live_", "k_test_", "whsec_"), rf"{_START}((?:[sr]k_(?:live|test)|whsec)_\w{{16,}})"
    ),
    _Rule("AWS key", ("akia", "asia"), rf"{_START}(A[KS]IA[0-9A-Z]{{16}})(?![A-Za-z0-9])"),
    _Rule("AWS key", ("akia",), r"AKIA[0-9A-Z]{16}\W{1,8}(?![0-9a-f]{40})([A-Za-z0-9+/]{40})(?![\w+/])"),
    _Rule("Google key", ("aiza", "ya29."), rf"{_START}((?:AIza|ya29\.(?:[\w-]{{1,8}}\.)?)[\w-]{{30,}})"),
    _Rule("Slack token", ("xox", "xapp-"), rf"{_START}((?:xox[abcdeprs]|xapp)-[\w%-]{{10,}})"),
    _Rule("Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/[a-z]{1,12}/([\w/]{20,})"),
    _Rule("package token", ("npm_", "hf_", "pypi-"), r"\b((?:npm|hf)_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,})"),
    _Rule(
        "access token",
        tuple(map(str.lower, _PREFIXES)),
        rf"(?<![\w-])((?:{'|'.join(map(re.escape, _PREFIXES))})(?=[\w-]{{0,60}}[A-Za-z0-9]{{16}})"
        r"(?=[\w-]{0,60}\d)[\w=-]{20,})",
    ),
    _Rule("Telegram token", (":aa",), r"(?<!\d)\d{8,12}:(AA[\w-]{30,})"),
    _Rule("Discord webhook", ("/api/webhooks/",), r"/api/webhooks/\d{10,30}/([\w-]{30,})"),
    _Rule("SendGrid key", ("sg.",), r"\b(SG\.[\w-]{16,}\.[\w-]{16,})"),
    _Rule("JSON web token", ("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{3,}\.[\w-]{4,})"),
    _Rule(
        "password in a URL",
        ("://",),
        r"://[^\s/:]{0,200}:(?!\d+\?\w+=)([^\s/]{1,200}|(?!\d*/)[^\s@\"']{1,200})@(?!sha256:)[\w\[]",
        False,
    ),
    _Rule("password in a URL", ("@tcp(",), r"\w:([^\s:]{1,200})@tcp\(", False),
    _Rule("token in a URL", ("://",), r"://([A-Za-z0-9_]{24,200})@", False),
    _Rule(
        "signed URL", ("sig=", "signature="), r"(?i)[?&](?:x-\w{3,4}-)?sig(?:nature)?=([\w%+/=-]{20,})", False
    ),
    _Rule(
        "authorization",
        ("bearer ", "authorization"),
        r"(?i)(?:\bbearer|authorization[\"']?: ?[\"']?(?:basic|token|bot)) "
        r"(?!(?-i:[a-z/-]*(?:auth|token|scheme|header|credential)[a-z/-]*)\b(?![+=~]))([\w.~+/=-]{12,})",
        False,
    ),
    _Rule(
        "cookie",
        ("cookie:",),
        r"(?i)\bcookie: ?(?:[^\s;]{1,40}; ){0,9}?[\w.-]{1,60}=([^\s'\"]{12,}+(?:(?<=;) [^\s'\"]++)*)",
        False,
    ),
    _Rule(
        "password",
        ("curl",),
        r"\bcurl\b(?:[^\n]|(?<=\\)\n){0,400}?\s(?:-u|--user)[ =]?['\"]?[^\s:]{1,80}:([^\s'\"]+)",
        False,
    ),
    _Rule(
        "password",
        ("sql", "sshpass", "redis-cli", " login ", "mongo"),
        r"\b(?:mysql\w{0,8} [^\n]{0,200}?(?<= )-p|sshpass -p ?|redis-cli [^\n]{0,200}?(?<= )-a |"
        r"(?:(?:docker|podman|az) login|mongo(?:sh|dump|restore)) [^\n]{0,200}?(?<= )-p |"
        r"sqlcmd [^\n]{0,200}?(?<= )-P )['\"]?([^\s'\"]+)",
        False,
    ),
    _Rule("credential", ('"auth"', "_auth="), r'(?:"auth": ?"|\b_auth=)([A-Za-z0-9+/]{16,}=*)', False),
    _Rule("AWS key", ("secret_access_key ",), r"secret_access_key ([A-Za-z0-9+/]{40})\b", False),
    _Rule("password", ("identified ",), r"(?i)\bidentified (?:with \w+ )?by ['\"]([^'\"\n]{1,200})", False),
)

_STEMS = ("pass", "pw", "secret", "token", "cred", "key", "auth", "密码", "contraseña")
_NAME = regex(
    r"(?:(?P<password>pass(?:word|wd|phrase|code|wort)|pwd|(?<![a-z])pw|密码|contraseña)|"
    r"secret|token|cred(?:ential)?s|credential|(?P<vague>key(?:_base)?|pass|auth))"
    r"(?:[_-]?(?:prod(?:uction)?|staging|dev|test|live|value|string|\d))?(?![a-z0-9])"
)
# A vague name means a credential only after one of its words; else its value must look random.
_QUALIFIERS = {
    "key": ("api", "access", "private", "secret", "auth", "signing", "encryption", "master"),
    "key_base": ("secret",),
    "pass": ("db", "smtp", "mail", "admin", "redis", "mysql", "pg", "store"),
    "auth": (),
}
_OPENS, _CLOSES = "\"'“‘„«", "\"'”’“»"
_GAP = r"[^\S\n]{0,20}"
_IS = r" (?:is|are|was)(?: now)?:? "
_COMMIT_ID = r"(?:[0-9a-f]{40}|[0-9a-f]{7,12})\b"
_JOINT = (
    rf"(?:\\?[{_CLOSES}`]\]?|\*\*)?"
    rf"(?:(?:: str)?{_GAP}(?::=|=>|->|[:：是]|=(?=\s|\\?[{_OPENS}`]))(?:\*\*)?{_GAP}"
    rf"|{_IS}| (?:for|of|on|to)(?: [\w.@-]{{1,40}}){{1,4}}?(?:{_IS}|: )(?!`?{_COMMIT_ID}))"
)
_QUOTED = rf"\\?[{_OPENS}]([^{_CLOSES}\n]{{6,200}}?)\\?[{_CLOSES}]"
_BARE = (
    r"(?=[^\s.]{0,80}\d)(?=\S{0,80}[A-Za-z])"
    r"([\w+/!@#$%^&*~-]{7,}+=*+(?:\.[\w-]{6,})*+)(?![(\[]|\.\w|:\d\d)"
)
# What may follow a name such as `token`. Group 1 is the secret.
_ASSIGNMENTS = (
    _JOINT + _QUOTED,
    r"=([^\s\"'`,;&(){}\[\]=]{4,}+)(?![(\[])",
    rf"(?:{_JOINT}`?|>(?=[^<]{{1,200}}</))(?:[a-z]{{1,20}}:)?{_BARE}",
)
# A password may be short, and hold any character. Of plain letters, it has to end its line.
_PASSWORDS = (
    *_ASSIGNMENTS,
    rf"(?:{_JOINT}|=)(?=[^\s\"'`]{{5,80}}+(?![^\s\"'`]))(?=\S{{0,80}}\d)"
    r"(?![A-Za-z_][\w.]*[(\[]\S{0,80}[)\]'\"][,;]?(?!\S)|\S{0,80}&\w+=)"
    rf"([^\s{_OPENS}`(\[][^\s\"'`]{{4,200}}?)[.,;)]?(?![^\s\"'`])",
    r"(?m)(?::| =) ((?![a-z]*(?:ed|ing|al)$|pass(?:word|phrase)$)[a-z]{8,200})$",
    r"=([^;\n\"'=]{4,80});",
    rf"(?:[ \t]| to | +\| +|['\"], ?|\n *value: )[{_OPENS}`]?{_BARE}",
    rf" {_QUOTED}(?=;|$)",
)
_OPTIONS = (f" {_BARE}", f" {_QUOTED}")
_PASSWORD_OPTION = r" (?!option|argument|instead|switch)([^\s'\"`-][^\s'\"`]{5,})"
_UUID = r" ([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
# Long, with a digit and an unbroken run that no name made of words has. A commit id is not one.
_RANDOM = (
    r"""[\s:="'`*\\]{1,8}(?:is:?\s["'`]?)?(?![0-9a-f]{40}\b)(?=[\w+/-]{0,40}[A-Za-z0-9]{16})"""
    r"(?=(?:[A-Za-z_+/-]{0,20}\d){3})([\w+/-]{20,}+=*+)(?![(\[]|\.\w)"
)
_PLACEHOLDER = (
    r"(?i)(?:\$[{(a-z_]|[<{%]|\*\*).*|\[redacted\]?|x{3,}|\.{3}|…|none|null|true|false|include|same-origin"
    r"|(?:self|this|args|opts|options|settings|config|process|os|env|req|request|user)\.[\w.]+"
    r"|/(?:home|Users|tmp|var|srv|usr|opt|root|work)\b.*|(?-i:BUG|DEBT|GAP|PR)-\w{1,6}"
)
_WORDS = r"(?:[a-z]{1,15}[_-]){3,}[a-z]{1,15}"

_ALPHANUMERIC = bytes(b"a"[0] if bytes([each]).isalnum() else 0 for each in range(256))
_LONG_RUN = b"a" * 20
# A word that is no part of a path or a URL.
_LONG_WORD = r"(?a)(?<![\w/.+\\@#%-])(?![a-z_.-]+/)([\w+][\w+/.-]{30,}[\w+/-]=*)"
_PUBLIC_BEFORE = (
    r"(?i)(?:(?:public|pub|cache|idempotency)[ _-]?key|ssh-\w+|nistp\d+|sha-?\d+|h1|hash|digest|checksum"
    r"|fingerprint|nonce|;base64|(?<![a-z])id|(?-i:Id))(?: is)?\W{0,4}$"
)
_PUBLIC_WORD = r"(?:sha\d+|pk|(?:srv)?toolu|session|chatcmpl)[_-]|.*\.[a-z]{1,5}$"
_JOINS = regex(r"[_-](?<=(..))")  # The pairs such as `p_` in `ghp_`.


@cache
def _cues_by_join() -> dict[str, list[str]]:
    """Most cues hold a join, so one pass over a text rules most of them out."""
    groups: dict[str, list[str]] = {}
    for cue in {cue for rule in _RULES for cue in rule.cues}:
        groups.setdefault(next(iter(_JOINS.findall(cue)), ""), []).append(cue)
    return groups


def _cues_in(lowered: str) -> set[str]:
    groups, joins = _cues_by_join(), {"", *_JOINS.findall(lowered)}
    return {cue for join in joins for cue in groups.get(join, ()) if cue in lowered}


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return regex(pattern)


def _value_patterns(name: re.Match[str], before: str) -> tuple[str, ...]:
    """What counts as a secret after this name. `before` is the text that leads up to it."""
    qualifier, vague = before.rstrip(" _-"), name["vague"]
    is_login = vague == "pass" and ("user" in before or "login" in before)
    if vague and not is_login and not qualifier.endswith(_QUALIFIERS[vague]):
        return () if qualifier.endswith(("public", "pub", "cache", "idempotency")) else (_RANDOM,)
    is_option = before.rpartition(" ")[2].startswith("--")
    if name["password"] or vague == "pass":
        return (*_PASSWORDS, _PASSWORD_OPTION) if is_option else _PASSWORDS
    return (*_ASSIGNMENTS, *(_OPTIONS if is_option else (_RANDOM, _UUID)))


def _assigned(text: str, lowered: str) -> Iterator[re.Match[str]]:
    for stem in _STEMS:
        start = lowered.find(stem)
        while start >= 0:
            if name := _NAME.match(lowered, start):
                for pattern in _value_patterns(name, lowered[max(start - 30, 0) : start]):
                    match = _compiled(pattern).match(text, name.end())
                    # In `token=token` the value is a variable.
                    if match and not text.endswith(match[1], 0, name.end()):
                        yield match
            start = lowered.find(stem, start + 1)


def _is_random(run: str) -> bool:
    """Of both cases, and mostly not the syllables of a name such as `parseV2Header`."""
    if run.islower() or run.isupper() or not run.strip("0123456789ABCDEFabcdefx"):
        return False
    syllables = sum(map(len, _compiled("[a-z]{3,}").findall(run)))
    return syllables < len(run) * (0.35 if run.isalpha() else 0.45)


def _has_random_run(text: str) -> bool:
    """Without a pattern, which would take ten times as long over ordinary text."""
    shape = f"{text} ".encode("ascii", "replace").translate(_ALPHANUMERIC)
    start = shape.find(_LONG_RUN)
    while start >= 0:
        end = shape.index(0, start)
        if _is_random(text[start:end]):
            return True
        start = shape.find(_LONG_RUN, end)
    return False


def _opaque(text: str) -> Iterator[Secret]:
    """Random words with no name and no known format. Source code is full of them, and prose is not."""
    for word in _compiled(_LONG_WORD).finditer(text) if _has_random_run(text) else ():
        before = text[max(word.start() - 30, 0) : word.start()]
        is_public = _compiled(_PUBLIC_BEFORE).search(before) or _compiled(_PUBLIC_WORD).match(word[1])
        if not is_public and _has_random_run(word[1]):
            yield Secret("random word", *word.span(1), False)


def _matches(text: str) -> Iterator[Secret]:
    lowered = text.replace("İ", "I").lower()  # The one letter whose lower case would shift the positions.
    found = [("credential", False, match) for match in _assigned(text, lowered)]
    cues = _cues_in(lowered)
    for rule in _RULES if cues else ():
        if cues.intersection(rule.cues):
            found += [(rule.kind, rule.certain, match) for match in _compiled(rule.pattern).finditer(text)]
    for kind, certain, match in found:
        if not _compiled(_PLACEHOLDER).fullmatch(match[1]):
            yield Secret(kind, *match.span(1), certain and not _compiled(_WORDS).fullmatch(match[1]))


def _joined(secrets: Iterable[Secret]) -> list[Secret]:
    found: list[Secret] = []
    for secret in sorted(secrets, key=lambda each: (each.start, not each.certain)):
        if found and secret.start < found[-1].end:
            last = found[-1]
            found[-1] = last._replace(end=max(last.end, secret.end), certain=last.certain or secret.certain)
        else:
            found.append(secret)
    return found


def find_secrets(text: str) -> list[Secret]:
    """Every credential that its format or its name gives away, in order, with overlapping finds joined."""
    return _joined(_matches(text))


def mask_secrets(text: str) -> str:
    """Also masks what only looks like a credential, which costs less than to publish one."""
    pieces, position = [], 0
    for secret in _joined([*_matches(text), *_opaque(text)]):
        pieces += [text[position : secret.start], MASK]
        position = secret.end
    return "".join(pieces) + text[position:]
