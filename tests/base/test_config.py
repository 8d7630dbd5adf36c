import os
import re
from pathlib import Path

import pytest

from sess.base.config import KEYS, load_settings
from sess.base.errors import SessError
from sess.base.files import write_atomic
from sess.base.notices import take_warnings
from sess.base.paths import user_config_file
from tests.support.sandbox import PROJECT


def test_environment_beats_repository_beats_user(repo):
    write_atomic(Path(user_config_file()), "[needs]\nidle_min = 1\nenrich = false\nenrich_inline_max = 1\n")
    repo.write(".sess.toml", "[needs]\nidle_min = 2\nenrich_inline_max = 2\n")
    os.environ["SESS_IDLE_MIN"] = "3"
    settings = load_settings(repo.path)
    assert (settings.idle_min, settings.enrich_inline_max, settings.enrich) == (3, 2, False)


def test_a_file_as_windows_saves_it(repo):
    repo.write(
        ".sess.toml", b"\xef\xbb\xbf[Cards]\r\nDir = '.\\work\\cards\\'\r\n[lint]\r\nstale-days = '3'\r\n"
    )
    settings = load_settings(repo.path)
    assert (settings.cards_dir, settings.lint_stale_days) == ("work/cards", 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[cards\n", "line 1"),
        ("cards.dir = '../elsewhere'", "inside the repository"),
        ("[[relay.routes]]\nowner = 'a'\npaths = ['x']\ninbox = '/tmp/x'", "inside the repository"),
        ("offline = 'perhaps'", "true or false"),
        ("needs.idle_min = -1", "0 or more"),
        ("needs.idle_min = nan", "0 or more"),
        ("lint.rules.S003 = 'loud'", "error, warning, off"),
        ("offline = True", "lower case"),
        ("cards.dir = “backlog”", "straight quotes"),
        ("cards.dir = backlog", "line 1.*in straight quotes"),
        ('cards.dir = "docs\\work"', "between folders"),
        ('cards.dir = "docs\\todo"', "between its folders"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(sandbox, text, cause):
    (sandbox.home / ".sess.toml").write_text(text, "utf-8")
    with pytest.raises(SessError, match=rf"\.sess\.toml.*{cause}"):
        load_settings(sandbox.home)


def test_a_repository_cannot_name_a_host_and_a_typo_is_pointed_out(repo):
    repo.write(".sess.toml", "github.hosts = ['example.com']\ncard.dir = 'x'\n")
    assert load_settings(repo.path).github_hosts == ()
    ignored, typo = take_warnings()
    assert "is ignored" in ignored
    assert "Did you mean `cards.dir`?" in typo


def test_other_spellings_of_keys_and_values(repo):
    text = "offline = 'Yes'\ncards_dir = 'x'\nbranches.longLived = 'dev, qa/*'\n"
    text += "lint.rules = {S003 = 'warn', S004 = false}\n"
    repo.write(".sess.toml", text + "[[relay.routes]]\nowner = 'a'\npaths = 'x'\ninbx = 'a.md'")
    settings = load_settings(repo.path)
    assert (settings.cards_dir, settings.long_lived) == ("x", ("dev", "qa/*"))
    assert settings.offline is True
    assert settings.lint_rules == (("S003", "warning"), ("S004", "off"))
    assert "`inbx` under [[relay.routes]]" in take_warnings()[0]


def test_the_docs_list_every_setting():
    page = (PROJECT / "docs/reference/settings.md").read_text()
    assert set(re.findall(r"(?m)^\| `([a-z_.]+)`", page)) == set(KEYS)
    assert all(f"`{key.variable}`" in page for key in KEYS.values() if key.variable)
