"""Settings, from the environment, then the repository's `.sess.toml`, then the user's config."""

import math
import os
import posixpath
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sess.base.errors import SessError, UsageError
from sess.base.files import SMALL_LIMIT, inside, read_utf8
from sess.base.notices import warn
from sess.base.paths import user_config_file

REPOSITORY_CONFIG = ".sess.toml"
_TOML_HINT = (
    'Write that line as `key = value`, with text in straight quotes (`dir = "docs/work"`), '
    "`/` between folders, and `true` and `false` in lower case."
)
_FLAG_WORDS = {"yes": "true", "on": "true", "no": "false", "off": "false"}
_LEVEL_WORDS = {"warn": "warning", "false": "off"}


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
    carries: Literal["commit", "push", "private"] = "commit"
    docs: tuple[str, ...] = ()
    routes: tuple[Route, ...] = ()
    lint_rules: tuple[tuple[str, Literal["error", "warning", "off"]], ...] = ()
    lint_stale_days: int = 14
    github_hosts: tuple[str, ...] = ()
    github_ignore: tuple[str, ...] = ()
    idle_min: float = 5
    state_stale_ms: int = 0
    enrich: bool = True
    enrich_inline_max: int = 6
    transport: Literal["auto", "tmux", "broker"] = "auto"


# Each of the next functions tidies what a person typed. msgspec then checks its type against `Settings`.


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("text in quotes, not empty")
    return value.strip()


def _texts(value: object) -> list[str]:
    if not isinstance(value, list):
        value = _text(value).split(", ")
    return [_text(item) for item in value]


def _word(value: object) -> str:
    return str(value).strip().lower()


def _flag(value: object) -> str:
    return _FLAG_WORDS.get(_word(value), _word(value))


def _relative_path(value: object) -> str:
    path = posixpath.normpath(_text(value).replace("\\", "/"))
    if min(path) < " ":  # TOML has read the `\t` of "docs\todo" as a tab.
        raise ValueError("a path with `/` between its folders")
    is_absolute = path.startswith(("/", "~")) or path[1:3] == ":/"
    if is_absolute or {"..", ".git"} & set(path.split("/")):
        raise ValueError("a path inside the repository")
    return path


def _route(value: object) -> Route:
    table = {}
    if isinstance(value, dict):
        table = {_spelling(key): item for key, item in value.items()}
    paths = table.get("paths", table.get("path"))
    if "owner" not in table or paths is None:
        raise ValueError("[[relay.routes]] tables that each have `owner`, `paths` and optionally `inbox`")
    for key in sorted(table.keys() - {"owner", "paths", "path", "inbox"}):
        warn(f"`{key}` under [[relay.routes]] is not a setting. A route has `owner`, `paths` and `inbox`.")
    owner = _text(table["owner"])
    return Route(owner, tuple(_texts(paths)), _relative_path(table.get("inbox", f"{owner}/INBOX.md")))


def _routes(value: object) -> list[Route]:
    tables = value if isinstance(value, list) else [value]
    return [_route(table) for table in tables]


def _rule_levels(value: object) -> list[tuple[str, str]]:
    if not isinstance(value, dict):
        raise ValueError("a table of rule codes")
    return [(code.strip(), _LEVEL_WORDS.get(_word(level), _word(level))) for code, level in value.items()]


class _Key(NamedTuple):
    field: str  # Of `Settings`.
    tidy: Callable[[object], object]
    takes: str = ""  # For the error when the type is wrong.
    variable: str = ""
    user_only: bool = False  # A repository must not choose where a token or a keystroke goes.


_FLAG = "true or false"
_WHOLE_NUMBER = "a whole number, 0 or more"
KEYS = {
    "offline": _Key("offline", _flag, _FLAG, "SESS_OFFLINE"),
    "branches.main": _Key("main_branch", _text),
    "branches.long_lived": _Key("long_lived", _texts),
    "cards.dir": _Key("cards_dir", _relative_path),
    "ledger.carries": _Key("carries", _word, "one of commit, push, private"),
    "docs.paths": _Key("docs", _texts),
    "relay.routes": _Key("routes", _routes),
    "lint.rules": _Key("lint_rules", _rule_levels, "one of error, warning, off for each rule"),
    "lint.stale_days": _Key("lint_stale_days", _word, _WHOLE_NUMBER),
    "github.hosts": _Key("github_hosts", _texts, user_only=True),
    "github.ignore": _Key("github_ignore", _texts),
    "needs.idle_min": _Key("idle_min", _word, "a number, 0 or more", "SESS_IDLE_MIN"),
    "needs.state_stale_ms": _Key("state_stale_ms", _word, _WHOLE_NUMBER, "SESS_STATE_STALE_MS"),
    "needs.enrich": _Key("enrich", _flag, _FLAG, "SESS_ENRICH"),
    "needs.enrich_inline_max": _Key("enrich_inline_max", _word, _WHOLE_NUMBER, "SESS_ENRICH_INLINE_MAX"),
    "needs.transport": _Key("transport", _word, "auto, tmux or broker", "SESS_TRANSPORT", user_only=True),
}


def _convert(key: _Key, typed: object, place: str, failure: type[SessError]) -> object:
    """Return what a person typed at `place` as the type of its setting."""
    import msgspec

    try:
        value = msgspec.convert(key.tidy(typed), Settings.__annotations__[key.field], strict=False)
        if isinstance(value, int | float) and not 0 <= value < math.inf:
            raise ValueError(key.takes)
    except (ValueError, msgspec.ValidationError) as error:
        takes = key.takes if isinstance(error, msgspec.ValidationError) else error
        raise failure(f"{place} cannot be {typed!r}.", f"It takes {takes}.") from error
    return value


def _spelling(name: str) -> str:
    """Return one spelling for `lint.stale_days`, `Lint.Stale-Days` and `lint.staleDays`."""
    return "".join(filter(str.isalnum, name.lower()))


def _flatten(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Yield each value of nested tables under its dotted name, spelled as in `KEYS` if it is known."""
    known = {_spelling(name): name for name in KEYS}
    for key, value in table.items():
        name = known.get(_spelling(prefix + key), prefix + key)
        if isinstance(value, dict) and name not in KEYS:
            yield from _flatten(value, name + ".")
        else:
            yield name, value


def _from_file(path: Path, *, trusted: bool) -> Iterator[tuple[str, object]]:
    file = read_utf8(path, SMALL_LIMIT)
    if file is None:
        return
    import tomllib

    try:
        table = tomllib.loads(file.text.replace("\N{NO-BREAK SPACE}", " "))
    except (ValueError, RecursionError) as error:
        raise SessError(f"{path} is not valid TOML: {error}.", _TOML_HINT) from error
    for name, value in _flatten(table):
        if name not in KEYS:
            from difflib import get_close_matches

            similar = get_close_matches(name.lower(), KEYS, n=1, cutoff=0.5)
            hint = f" Did you mean `{similar[0]}`?" if similar else ""
            warn(f"{path}: `{name}` is not a setting.{hint}")
        elif KEYS[name].user_only and not trusted:
            warn(f"{path}: `{name}` is ignored; only {user_config_file()} can set it.")
        else:
            yield KEYS[name].field, _convert(KEYS[name], value, f"{path}: `{name}`", SessError)


def load_settings(root: Path | None, *, offline: bool = False) -> Settings:
    """Return the settings for the worktree at `root`, or only the user's own if `root` is None."""
    values: dict[str, Any] = dict(_from_file(Path(user_config_file()), trusted=True))
    if root:
        values.update(_from_file(inside(root, REPOSITORY_CONFIG), trusted=False))
    for key in KEYS.values():
        if os.environ.get(key.variable):
            values[key.field] = _convert(key, os.environ[key.variable], key.variable, UsageError)
    if offline:
        values["offline"] = True
    return Settings(**values)
