"""Settings, from the environment, then the repository's `.sess.toml`, then the user's config."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sess.base.errors import SessError, UsageError
from sess.base.files import SMALL_LIMIT, inside, read_text
from sess.base.notices import warn
from sess.base.paths import user_config_file

REPOSITORY_CONFIG = ".sess.toml"
_SLIPS = (
    (r"[“”‘’„]", 'Use straight quotes (") on that line.'),
    (r"\\", "Write `/` between folders."),
    (r"=\s*(?:True|TRUE|False|FALSE)\b", "Write `true` and `false` in lower case."),
    (r"=[\s\[]*[^\s\"'\[\d]", 'Put text in quotes, as in `dir = "backlog"`.'),
    (r"^[^=\[]+$", "Write `key = value`, or begin a comment with `#`."),
)


class Route(NamedTuple):
    """Who owns some paths, and where to leave them word."""

    owner: str
    paths: tuple[str, ...]
    inbox: str


class Settings(NamedTuple):
    offline: bool = False
    main_branch: str | None = None
    long_lived: tuple[str, ...] = ("main", "master", "trunk", "develop", "release/*", "gh-pages")
    cards_dir: str = "docs/work"
    carries: str = "commit"  # Or "push", or "private".
    docs: tuple[str, ...] = ()
    routes: tuple[Route, ...] = ()
    lint_rules: tuple[tuple[str, str], ...] = ()
    lint_stale_days: int = 14
    github_hosts: tuple[str, ...] = ()
    github_ignore: tuple[str, ...] = ()
    idle_min: float = 5
    state_stale_ms: int = 0
    enrich: bool = True
    enrich_inline_max: int = 6
    transport: str = "auto"


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("text in quotes, not empty")
    return value.strip()


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list) else _text(value).split(", ")))


def _flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ValueError("true or false")
    return word in ("1", "true", "yes", "on")


def _number(value: object) -> float:
    digits = str(value).strip()
    if not digits.replace(".", "", 1).isdecimal() or len(digits) > 18:
        raise ValueError("a number, 0 or more")
    return float(digits)


def _whole_number(value: object) -> int:
    return int(_number(value))


def _one_of(*words: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if (word := str(value).strip().lower()) not in words:
            raise ValueError("one of " + ", ".join(words))
        return word

    return parse


def _relative_path(value: object) -> str:
    path = posixpath.normpath(_text(value).replace("\\", "/"))
    if min(path) < " ":  # TOML has read the `\t` of "docs\todo" as a tab.
        raise ValueError("a path with `/` between its folders")
    if path.startswith(("/", "~")) or path[1:3] == ":/" or {"..", ".git"} & set(path.split("/")):
        raise ValueError("a path inside the repository")
    return path


def _route(value: object) -> Route:
    table = {_spelling(key): item for key, item in value.items()} if isinstance(value, dict) else {}
    paths = table.get("paths", table.get("path"))
    if "owner" not in table or paths is None:
        raise ValueError("[[relay.routes]] tables that each have `owner`, `paths` and optionally `inbox`")
    for key in sorted(table.keys() - {"owner", "paths", "path", "inbox"}):
        warn(f"`{key}` under [[relay.routes]] is not a setting. A route has `owner`, `paths` and `inbox`.")
    owner = _text(table["owner"])
    return Route(owner, _texts(paths), _relative_path(table.get("inbox", f"{owner}/INBOX.md")))


def _routes(value: object) -> tuple[Route, ...]:
    return tuple(map(_route, value if isinstance(value, list) else [value]))


def _level(value: object) -> str:
    word = str(value).strip().lower()
    return _one_of("error", "warning", "off")({"warn": "warning", "false": "off"}.get(word, word))


def _rule_levels(value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, dict):
        raise ValueError("a table of rule codes")
    return tuple((code.strip(), _level(level)) for code, level in value.items())


class _Key(NamedTuple):
    field: str
    parse: Callable[[object], object]
    variable: str | None = None
    user_only: bool = False  # A repository must not choose where a token or a keystroke goes.


KEYS = {
    "offline": _Key("offline", _flag, "SESS_OFFLINE"),
    "branches.main": _Key("main_branch", _text),
    "branches.long_lived": _Key("long_lived", _texts),
    "cards.dir": _Key("cards_dir", _relative_path),
    "ledger.carries": _Key("carries", _one_of("commit", "push", "private")),
    "docs.paths": _Key("docs", _texts),
    "relay.routes": _Key("routes", _routes),
    "lint.rules": _Key("lint_rules", _rule_levels),
    "lint.stale_days": _Key("lint_stale_days", _whole_number),
    "github.hosts": _Key("github_hosts", _texts, user_only=True),
    "github.ignore": _Key("github_ignore", _texts),
    "needs.idle_min": _Key("idle_min", _number, "SESS_IDLE_MIN"),
    "needs.state_stale_ms": _Key("state_stale_ms", _whole_number, "SESS_STATE_STALE_MS"),
    "needs.enrich": _Key("enrich", _flag, "SESS_ENRICH"),
    "needs.enrich_inline_max": _Key("enrich_inline_max", _whole_number, "SESS_ENRICH_INLINE_MAX"),
    "needs.transport": _Key("transport", _one_of("auto", "tmux", "broker"), "SESS_TRANSPORT", user_only=True),
}


def _spelling(key: str) -> str:
    """The same for `lint.stale_days`, `Lint.Stale-Days` and `lint.staleDays`."""
    return "".join(filter(str.isalnum, key.lower()))


def _flatten(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        name = next((each for each in KEYS if _spelling(each) == _spelling(prefix + key)), prefix + key)
        if isinstance(value, dict) and name not in KEYS:
            yield from _flatten(value, name + ".")
        else:
            yield name, value


def _toml_hint(text: str, error: Exception) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = "".join(text.split("\n")[int(place[1]) - 1 :][:1]) if place else ""
    return next((hint for slip, hint in _SLIPS if re.search(slip, line)), "Correct that line.")


def _parse_toml(path: Path) -> Mapping[str, object]:
    file = read_text(path, SMALL_LIMIT)
    if file is None:
        return {}
    import tomllib

    try:
        return tomllib.loads(file.text.replace("\N{NO-BREAK SPACE}", " "))
    except (ValueError, RecursionError) as error:
        raise SessError(f"{path} is not valid TOML: {error}.", _toml_hint(file.text, error)) from error


def _unknown_key(path: Path, name: str) -> str:
    from difflib import get_close_matches

    similar = get_close_matches(name.lower(), KEYS, n=1, cutoff=0.5)
    return f"{path}: `{name}` is not a setting." + (f" Did you mean `{similar[0]}`?" if similar else "")


def _from_file(path: Path, *, trusted: bool) -> Iterator[tuple[str, object]]:
    for name, value in _flatten(_parse_toml(path)):
        key = KEYS.get(name)
        if key is None:
            warn(_unknown_key(path, name))
        elif key.user_only and not trusted:
            warn(f"{path}: `{name}` is ignored; only {user_config_file()} can set it.")
        else:
            try:
                yield key.field, key.parse(value)
            except ValueError as error:
                raise SessError(f"{path}: `{name}` cannot be {value!r}.", f"It takes {error}.") from error


def _from_environment() -> Iterator[tuple[str, object]]:
    for key in KEYS.values():
        if key.variable and (value := os.environ.get(key.variable)):
            try:
                yield key.field, key.parse(value)
            except ValueError as error:
                raise UsageError(f"{key.variable} cannot be {value!r}.", f"It takes {error}.") from error


def load_settings(root: Path | None, *, offline: bool = False) -> Settings:
    values: dict[str, Any] = dict(_from_file(Path(user_config_file()), trusted=True))
    if root:
        values.update(_from_file(inside(root, REPOSITORY_CONFIG), trusted=False))
    values.update(_from_environment())
    if offline:
        values["offline"] = True
    return Settings(**values)
