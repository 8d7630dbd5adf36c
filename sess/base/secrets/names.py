"""Credentials that are known by the name that they are given to, such as `password`.

Most patterns here stay strings, since few texts need them and `re` compiles each on first use.
"""

import re
from collections.abc import Iterator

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
    r"(?=[^\s.]{0,80}\d)(?=\S{0,80}[A-Za-z])"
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
    vague = name["vague"]
    follows_login = ("user" in before or "login" in before) and "tests " not in before
    is_clear = not vague or qualifier.endswith(_QUALIFIERS[vague]) or (vague == "pass" and follows_login)
    if not is_clear:
        return () if qualifier.endswith(("public", "pub", "cache", "idempotency")) else (_RANDOM,)
    is_option = before.rpartition(" ")[2].startswith("--")
    if _names_a_password(name):
        return (*_PASSWORDS, _PASSWORD_OPTION) if is_option else _PASSWORDS
    if is_option:
        return (*_ASSIGNMENTS, *_OPTIONS)
    return (*_ASSIGNMENTS, _RANDOM, _UUID)


def _is_ordinary(value: str, name: re.Match[str], text: str) -> bool:
    """Return whether `value` is something that people often write after such a name, and no credential."""
    if text.endswith(value, 0, name.end()):  # In `secret=secret` the value is a variable.
        return True
    if re.fullmatch(_ORDINARY, value):
        return True
    if _names_a_password(name):
        return bool(re.fullmatch(_ABOUT_PASSWORDS, value))
    if name[0] == "token" and re.fullmatch(r"[a-z]{1,7}|\d{1,6}", value):  # A parser's token, or a count.
        return True
    return bool(re.fullmatch(_NEVER_A_TOKEN, value))


def _names_in(lowered: str) -> Iterator[re.Match[str]]:
    for stem in _STEMS:
        start = lowered.find(stem)
        while start >= 0:
            name = _NAME.match(lowered, start)
            if name:
                yield name
            start = lowered.find(stem, start + 1)


def find_by_name(text: str, lowered: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Yield the kind and the match of each value given to a telling name. Group 1 is the value."""
    for name in _names_in(lowered):
        kind = "password" if _names_a_password(name) else "credential"
        before = lowered[max(name.start() - 30, 0) : name.start()]
        for pattern in _value_patterns(name, before):
            match = re.compile(pattern).match(text, name.end())
            if match and not _is_ordinary(match[1], name, text):
                yield kind, match
