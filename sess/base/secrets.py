"""Finding and masking credentials in text.

A credential gives itself away by its format, by the name that it is assigned to, or only by looking random.
The patterns stay strings, since few texts need them and `re` compiles each on first use.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

MASK = "[redacted]"
# The credentials that this process has seen given away, as in a prompt. They are masked even with no context.
known_secrets: set[str] = set()
_PLACEHOLDER = r"""(?ix)
      (?: \$[{(] | [<{%] | \*\* ) .*                                        # ${NAME}, <name>, {name}, %s
    | \$ (?-i: [A-Z_][A-Z0-9_]*+ | [A-Za-z_]++ | [a-z_]++\d++ ) (?!\w) .*   # $NAME, but not $ecr3t
    | (?:\\?\[)? redacted \\?\]? | x{3,} | \.{3} | … | none | null | true | false | include | same-origin
    | (?:self|this|args|opts|options|settings|config|process|os|env|req|request|user) \. [\w.]+
    | (?-i: (?:[A-Z]{2,15}_)+ (?:TOKEN|KEY|PASSWORD|SECRET|HERE) )
    """
_HYPHENATED_WORDS = r"(?:[a-z]{1,15}[_-]){3,}[a-z]{1,15}"  # As in `xoxb-your-bot-token`.
# Among the thousands of digests in a lock file, one will hold a token's prefix.
_START_OF_DIGEST = r"\b(?:sha\d+[=-]|h1:)[\w+/-]*+\Z"
_STOCK_PASSWORDS = ("password", "postgres", "secret", "changeme", "example", "testing", "minioadmin")


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    certain: bool  # Known by its issuer's format, not just by the name that it is assigned to.


class Rule(NamedTuple):
    kind: str
    cues: tuple[str, ...]  # Lower-case substrings; a rule is compiled and run only when one occurs.
    pattern: str  # Group 1 is the secret.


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
# These know a credential by its issuer's format.
_FORMATS = (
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
)
# These tell by its place that a value is probably a credential.
_PLACES = (
    Rule(
        "password in a URL",
        ("://",),
        r"://[^\s/:]{0,200}:(?!\d+\?\w+=)([^\s/]{1,200}|(?!\d*/)[^\s@\"']{1,200})@(?!sha256:)[\w\[]",
    ),
    Rule("password in a URL", ("@tcp(",), r"\w:([^\s:]{1,200})@tcp\("),
    Rule("token in a URL", ("://",), r"://([A-Za-z0-9_]{24,200})@"),
    Rule("signed URL", ("sig=", "signature="), r"(?i)[?&](?:x-\w{3,4}-)?sig(?:nature)?=([\w%+/=-]{20,})"),
    Rule(
        "authorization",
        ("bearer ", "authorization"),
        r"(?i)(?:\bbearer|authorization[\"']?: ?[\"']?(?:basic|token|bot)) "
        r"(?!(?-i:[a-z/_-]{0,40}(?:auth|token|scheme|header|credential|middleware)[a-z/_-]{0,40})\b(?![+=~]))"
        r"([\w.~+/=-]{12,})",
    ),
    Rule(
        "cookie",
        ("cookie:",),
        r"(?i)\bcookie: ?(?:[^\s;]{1,40}; ){0,9}?[\w.-]{1,60}=([^\s'\"]{12,}+(?:(?<=;) [^\s'\"]++)*)",
    ),
    Rule(
        "password",
        ("curl",),
        r"\bcurl\b(?:[^\n]|(?<=\\)\n){0,400}?\s(?:-u|--user)[ =]?['\"]?[^\s:]{1,80}:([^\s'\"]+)",
    ),
    Rule(
        "password",
        ("sql", "sshpass", "redis-cli", " login ", "mongo"),
        r"\b(?:mysql\w{0,8} [^\n]{0,200}?(?<= )-p|sshpass -p ?|redis-cli [^\n]{0,200}?(?<= )-a |"
        r"(?:(?:docker|podman|az) login|mongo(?:sh|dump|restore)) [^\n]{0,200}?(?<= )-p |"
        r"sqlcmd [^\n]{0,200}?(?<= )-P )['\"]?([^\s'\"]+)",
    ),
    Rule("credential", ('"auth"', "_auth="), r'(?:"auth": ?"|\b_auth=)([A-Za-z0-9+/]{16,}=*)'),
    Rule("AWS key", ("secret_access_key ",), r"secret_access_key ([A-Za-z0-9+/]{40})\b"),
    Rule("password", ("identified ",), r"(?i)\bidentified (?:with \w+ )?by ['\"]([^'\"\n]{1,200})"),
)
_CUES = {cue for rule in _FORMATS + _PLACES for cue in rule.cues}


def _by_format(text: str, lowered: str) -> Iterator[Secret]:
    cues = {cue for cue in _CUES if cue in lowered}
    if not cues:
        return
    for rule in _FORMATS + _PLACES:
        if not cues.isdisjoint(rule.cues):
            for match in re.finditer(rule.pattern, text):
                certain = rule in _FORMATS and not re.fullmatch(_HYPHENATED_WORDS, match[1])
                yield Secret(rule.kind, *match.span(1), certain)


# Searching for these is several times quicker than searching with `_NAME`.
_STEMS = ("pass", "pw", "secret", "token", "cred", "key", "auth", "密码", "contraseña")
_NAME = re.compile(
    r"(?:(?P<password>pass(?:word|wd|phrase|code|wort)|pwd|(?<![a-z])pw|密码|contraseña)|"
    r"secret|token|cred(?:ential)?s|credential|(?P<vague>key(?:_base)?|(?<!by)pass|auth))"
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
# What joins a name to its value: `": `, ` = `, ` is ` or ` for the database is `.
_JOINT = (
    rf"(?:\\?[{_CLOSES}`]\]?|\*\*)?"
    rf"(?:(?:: str)?{_GAP}(?::=|=>|->|[:：是]|=(?=\s|\\?[{_OPENS}`]))(?:\*\*)?{_GAP}"
    rf"|{_IS}| (?:for|of|on|to)(?: [\w.@-]{{1,40}}){{1,4}}?(?:{_IS}|: )(?!`?{_COMMIT_ID}))"
)
_QUOTED = rf"\\?[{_OPENS}]([^{_CLOSES}\n]{{6,200}}?)\\?[{_CLOSES}]"
# A value without quotes needs a letter and a digit, and is no call, attribute or time of day.
_BARE = (
    r"(?=[^\s.\"']{0,80}\d)(?=\S{0,80}[A-Za-z])"
    r"([\w+/!@#$%^&*~-]{7,}+=*+(?:\.[\w-]{6,})*+)(?![(\[]|\.\w|:\d\d)"
)
# What may follow a name such as `token`. Group 1 is the secret.
_ASSIGNMENTS = (
    _JOINT + _QUOTED,
    r"=([^\s\"'`,;&(){}\[\]=]{4,}+)(?![(\[])",  # TOKEN=value
    rf"(?:{_JOINT}`?|>(?=[^<]{{1,200}}</))(?:[a-z]{{1,20}}:)?{_BARE}",  # Also <token>value</token>
)
# A password may be short, and hold any character. Of plain letters, it has to end its line.
_PASSWORDS = (
    *_ASSIGNMENTS,
    rf"(?:{_JOINT}|=)(?=[^\s\"'`]{{5,80}}+(?![^\s\"'`]))(?=\S{{0,80}}\d)"
    r"(?![A-Za-z_][\w.]*[(\[]\S{0,80}[)\]'\"][,;]?(?!\S)|\S{0,80}&\w+=)"
    rf"([^\s{_OPENS}`(\[][^\s\"'`]{{4,200}}?)[.,;)]?(?![^\s\"'`])",
    r"(?m)(?::| =) ((?![a-z]*(?:ed|ing|al)$|pass(?:word|phrase)$)[a-z]{8,200})$",
    r"=([^;\n\"'=]{4,80});",  # In a connection string.
    # In .netrc, a table, a call with two strings, or a Kubernetes variable.
    rf"(?:[ \t]| to | +\| +|['\"], ?|\n *value: )[{_OPENS}`]?{_BARE}",
    rf" {_QUOTED}(?=;|$)",
)
_OPTIONS = (f" {_BARE}", f" {_QUOTED}")
_PASSWORD_OPTION = r" (?!option|argument|instead|without|switch)([^\s'\"`-][^\s'\"`]{5,})"
_UUID = r" ([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
# Long, with a digit and an unbroken run that no name made of words has. A commit id is not one.
_RANDOM = (
    r"""[\s:="'`*\\]{1,8}(?:is:?\s["'`]?)?(?![0-9a-f]{40}\b)(?=[\w+/-]{0,40}[A-Za-z0-9]{16})"""
    r"(?=(?:[A-Za-z_+/-]{0,20}\d){3})([\w+/-]{20,}+=*+)(?![(\[]|\.\w)"
)
# What people write beside such a name that is no credential: a variable, a path, a card, a length, a scheme.
_ORDINARY = (
    r"(?i)(?:access|refresh|auth|api|id|csrf|session|user|new|old|hashed)_(?:token|key|password)"
    r"|/(?:home|Users|tmp|var|srv|usr|opt|root|work)\b.*|(?-i:[a-z]*(?:/[a-z][a-z_.-]*\d?){2,})"
    r"|(?-i:BUG|DEBT|GAP|PR)-\w{1,6}|\d+-(?:char(?:acter)?|digit|bit|byte)s?"
    r"|(?:jwt-)?(?:base(?:32|58|64)|(?:sha|aes|rsa|hs|rs|es|u?int)-?\d{1,4}|ed25519|argon2(?:id?|d)?|pbkdf2"
    r"|oauth2|x509|utf-?8)(?:[_-][a-z]+|array)*"
)
# A password of plain letters looks like any other word, so those that forms and validators use are listed.
_ABOUT_PASSWORDS = (
    r"(?i)(?:min|max)(?:imum)?(?:[_-]?(?:len|length|size|chars))?(?:[=:]\d{0,3})?|required|optional|nullable"
    r"|(?:valid|confirm|verific|authentic|expir|rot)ation|validators?|encryption|complexity|strength|mismatch"
    r"|incorrect|mandatory|sensitive|readonly|writeonly|autocomplete|placeholder|plaintext|whitespace|undefined"
    r"|alphanumeric|(?:lower|upper)case|(?:character|argument|parameter|requirement)s?"
)
# A person might choose one of these as a password, but no issuer would: a ticket, a version, a name.
_NEVER_A_TOKEN = (
    r"[A-Z]{2,8}-\d{1,5}|(?:[~^v]|[>=]= ?)?\d{1,3}\.\d{1,3}\.(?:\d{1,3}|x)(?:-[a-z]+[.\d]*| .*)?"
    r"|(?:[a-z]{2,15}[_-])+(?:v\d|2fa)"
)


def _names_a_password(name: re.Match[str]) -> bool:
    return bool(name["password"]) or name["vague"] == "pass"


def _value_patterns(name: re.Match[str], before: str) -> tuple[str, ...]:
    """Return the patterns of what counts as a secret after `name`. `before` is the text that leads to it."""
    qualifier = before.rstrip(" _-")
    is_vague = name["vague"] and not qualifier.endswith(_QUALIFIERS[name["vague"]])
    if name["vague"] == "pass" and re.search("user|login", before) and "tests " not in before:
        is_vague = False  # As in `user: admin pass: …`.
    if is_vague:
        return () if qualifier.endswith(("public", "pub", "cache", "idempotency")) else (_RANDOM,)
    is_option = before.rpartition(" ")[2].startswith("--")
    if _names_a_password(name):
        return (*_PASSWORDS, _PASSWORD_OPTION) if is_option else _PASSWORDS
    if is_option:
        return (*_ASSIGNMENTS, *_OPTIONS)
    return (*_ASSIGNMENTS, _RANDOM, _UUID)


def _is_ordinary(value: str, name: re.Match[str], text: str) -> bool:
    """Return whether `value` is something that people often write after such a name, and no credential."""
    repeats_the_name = text.endswith(value, 0, name.end())  # In `secret=secret` the value is a variable.
    if repeats_the_name or re.fullmatch(_ORDINARY, value):
        return True
    if _names_a_password(name):
        return bool(re.fullmatch(_ABOUT_PASSWORDS, value))
    if name[0] == "token" and re.fullmatch(r"[a-z]{1,7}|\d{1,6}", value):  # A parser's token, or a count.
        return True
    return bool(re.fullmatch(_NEVER_A_TOKEN, value))


def _by_name(text: str, lowered: str) -> Iterator[Secret]:
    for stem in _STEMS:
        if stem not in lowered:
            continue
        for occurrence in re.finditer(stem, lowered):
            start = occurrence.start()
            name = _NAME.match(lowered, start)
            if name is None:
                continue
            kind = "password" if _names_a_password(name) else "credential"
            for pattern in _value_patterns(name, lowered[max(start - 30, 0) : start]):
                match = re.compile(pattern).match(text, name.end())
                if match and not _is_ordinary(match[1], name, text):
                    yield Secret(kind, *match.span(1), certain=False)


_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
# A word that is no part of a path or a URL.
_LONG_WORD = r"(?a)(?<![\w/.+\\@#%-])(?![a-z_.-]+/)([\w+][\w+/.-]{30,}[\w+/-]=*)"
_PUBLIC_BEFORE = (
    r"(?i)(?:(?:public|pub|cache|idempotency)[ _-]?key|ssh-\w+|nistp\d+|sha-?\d+|h1|hash|digest|checksum"
    r"|fingerprint|nonce|;base64|(?<![a-z])id|(?-i:Id))(?: is)?\W{0,4}$"
)
_PUBLIC_WORD = r"(?:sha\d+|pk|(?:srv)?toolu|session|chatcmpl)[_-]|.*\.[a-z]{1,5}$"


def _is_random(run: str) -> bool:
    """Return whether `run` has both cases, and is not made of syllables as `parseV2Header` is."""
    if re.fullmatch(r"[a-z\d]+|[A-Z\d]+|[\dA-Fa-fx]+", run):  # One case, or hexadecimal.
        return False
    syllables = sum(map(len, re.findall("[a-z]{3,}", run)))
    # Acronyms are no syllables either, but they too are longer than the pieces of a random word.
    pieces = len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", run))
    most_syllables = 0.35 if run.isalpha() else 0.45
    return syllables / len(run) < most_syllables and len(run) < pieces * 3


def _has_random_run(text: str) -> bool:
    return any(map(_is_random, _LONG_RUN.findall(text)))


def _by_randomness(text: str) -> Iterator[Secret]:
    """Yield each long random word that is not called an id, a hash or a public key."""
    if not _has_random_run(text):
        return
    for word in re.finditer(_LONG_WORD, text):
        before = text[max(word.start() - 30, 0) : word.start()]
        is_public = re.search(_PUBLIC_BEFORE, before) or re.match(_PUBLIC_WORD, word[1])
        if not is_public and _has_random_run(word[1]):
            yield Secret("random word", *word.span(1), certain=False)


def is_placeholder(value: str) -> bool:
    """Return whether `value` only stands for a credential, as `$TOKEN` and `<password>` do."""
    return bool(re.fullmatch(_PLACEHOLDER, value))


def is_stock_password(value: str) -> bool:
    """Return whether `value` is a default that everybody knows, such as `postgres`."""
    return value.lower() in _STOCK_PASSWORDS


def _join_overlapping(secrets: Iterable[Secret]) -> list[Secret]:
    joined: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: (secret.start, not secret.certain)):
        if joined and secret.start < joined[-1].end:
            last = joined[-1]
            joined[-1] = last._replace(end=max(last.end, secret.end), certain=last.certain or secret.certain)
        else:
            joined.append(secret)
    return joined


def find_secrets(text: str) -> list[Secret]:
    """Return every credential that its format or its name gives away, in order."""
    lowered = text.replace("İ", "I").lower()  # The one letter whose lower case would shift the positions.
    found = []
    for secret in (*_by_name(text, lowered), *_by_format(text, lowered)):
        is_in_digest = re.compile(_START_OF_DIGEST).search(text, max(secret.start - 100, 0), secret.start)
        if not is_in_digest and not is_placeholder(text[secret.start : secret.end]):
            found.append(secret)
    return _join_overlapping(found)


def _secrets_to_mask(text: str) -> list[Secret]:
    """Add the random words to the known credentials. Source code is full of them, and prose is not."""
    return _join_overlapping([*find_secrets(text), *_by_randomness(text)])


def mask_known(text: str) -> str:
    """Return `text` with only the `known_secrets` masked, which takes almost no time."""
    for value in sorted(known_secrets, key=len, reverse=True):
        text = text.replace(value, MASK)
    return text


def mask_secrets(text: str) -> str:
    """Return `text` with its credentials masked, and also the random words that might be credentials."""
    pieces = []
    position = 0
    for secret in _secrets_to_mask(text):
        pieces += [text[position : secret.start], MASK]
        position = secret.end
    return mask_known("".join(pieces) + text[position:])


def secret_values(text: str) -> set[str]:
    """Return the credentials in `text` that should also be masked wherever else they appear.

    A short value, or a stock password such as `postgres`, is left out: elsewhere it is an ordinary word.
    """
    values = {text[secret.start : secret.end] for secret in _secrets_to_mask(text)}
    return {value for value in values if len(value) >= 6 and not is_stock_password(value)}
