import json
import shlex
from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.agents.install.health import check_client
from sess.agents.install.hooks import empty_parts, our_hooks, parse_settings, with_hooks, without_hooks
from sess.agents.install.plan import apply_changes, installed_hooks, plan_install, plan_removal
from sess.base.errors import SessError
from sess.base.notices import take_warnings
from tests.support.sandbox import SESS

CLAUDE, CODEX, GEMINI = ALL = [
    import_module(f"sess.agents.{name}.install").INSTALLER for name in ("claude", "codex", "gemini")
]
each_client = pytest.mark.parametrize("installer", ALL, ids=lambda each: each.name)
THEIRS = {"hooks": [{"type": "command", "command": "notify-send started"}]}
SETTINGS = {"theme": "dunkelgrün", "hooks": {"SessionStart": [THEIRS]}, "url": "http://x//y /* z */"}
COMMENTED = """\
// My settings
{
  /* "hooks": {} */
  "hooks": {
    "AfterAgent": [
      {"hooks": []} // does nothing, "yet
    ],
    "BeforeAgent": [ /* none */ ],
    "AfterTool": [
      // soon
    ]
  }, // keep
  "ui": {"theme": "dark"} // last
}
"""


def install(*installers, program=str(SESS)):
    apply_changes(plan_install(installers, program))


def remove(*installers):
    apply_changes(plan_removal(installers, [each for each in ALL if each not in installers]))


def save(installer, content):
    installer.home().mkdir(exist_ok=True)
    installer.hooks_file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return installer.hooks_file.read_bytes()


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def findings(installer):
    return {each.name.split()[-1]: each for each in check_client(installer, str(SESS), {})}


@each_client
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(SETTINGS),
        json.dumps(SETTINGS, indent="\t", ensure_ascii=False) + "\n",
        b"\xef\xbb\xbf" + json.dumps(SETTINGS, indent=4).replace("\n", "\r\n").encode(),
        json.dumps(SETTINGS, indent=2).encode("utf-16"),
        "",
        " \n",
        "{ }",
        '{"hooks": {}}',
        '{"hooks": {"SessionStart": [ ], "Other": []}}',
        '{"hooks": {"a": []}, "hooks": {"SessionEnd": [7, {"hooks": null}]}}',
    ],
)
def test_installing_twice_gives_one_entry_and_removing_gives_the_original(installer, content):
    original = save(installer, content)
    install(installer)
    assert plan_install([installer], str(SESS)) == []
    assert sorted(hook.event for hook in installed_hooks(installer)) == sorted(
        each.event for each in installer.subscriptions
    )
    remove(installer)
    assert installer.hooks_file.read_bytes() == original


def test_removing_leaves_no_file_or_folder_behind(sandbox):
    before = tree(sandbox.home)
    install(*ALL)
    remove(*ALL)
    assert tree(sandbox.home) == before


@pytest.mark.parametrize("content", [COMMENTED, COMMENTED.replace("\n", "\r\n"), "// nothing yet"])
def test_comments_and_order_stay(content):
    save(GEMINI, content)
    install(GEMINI)
    remaining = iter(GEMINI.hooks_file.read_bytes().decode())
    assert all(character in remaining for character in content)
    assert len(installed_hooks(GEMINI)) == len(GEMINI.subscriptions)
    remove(GEMINI)
    assert GEMINI.hooks_file.read_bytes().decode() == content


values = st.recursive(
    st.none() | st.integers() | st.text('a"\\/*{}[],: é\n', max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('k"/}', max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)
events = st.dictionaries(st.sampled_from(["AfterTool", "SessionEnd", "X"]), st.lists(values, max_size=2))


@given(
    st.fixed_dictionaries({}, optional={"a": values, "hooks": events, "z": values}),
    st.sampled_from([None, 0, 2]),
)
def test_removal_is_the_exact_inverse_for_any_settings(settings, indent):
    text = json.dumps(settings, indent=indent)
    installed = with_hooks(GEMINI, text, "/opt/my tools/sess", "\n")
    assert {hook.program for hook in our_hooks(GEMINI, json.loads(installed))} == {"/opt/my tools/sess"}
    assert without_hooks(GEMINI, installed, empty_parts(GEMINI, text), "\n") == text


def test_what_the_person_added_since_survives_removal():
    install(CLAUDE)
    settings = json.loads(CLAUDE.hooks_file.read_text())
    settings["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    settings["hooks"]["PreCompact"].append(THEIRS)
    save(CLAUDE, json.dumps({**settings, "model": "x"}, indent=2))
    remove(CLAUDE)
    expected = {"hooks": {"Stop": [THEIRS], "PreCompact": [THEIRS]}, "model": "x"}
    assert CLAUDE.hooks_file.read_text() == json.dumps(expected, indent=2)


@pytest.mark.parametrize(
    "command", ["sess hook claude", "/bin/nice /bin/sess hook claude", "/x/mess hook claude"]
)
def test_a_hook_written_by_hand_is_not_ours(command):
    original = save(CLAUDE, json.dumps({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}))
    install(CLAUDE)
    remove(CLAUDE)
    assert CLAUDE.hooks_file.read_bytes() == original


@each_client
@pytest.mark.parametrize(
    "content",
    ['{"a": 1,}', "[]", '{"hooks": []}', '{"hooks": {"SessionEnd": {}}}', '{"a": NaN}', "[" * 50_000],
    ids=range(6),
)
def test_invalid_settings_are_refused_before_any_client_is_touched(sandbox, installer, content):
    save(installer, content)
    before = tree(sandbox.home)
    with pytest.raises(SessError, match=installer.hooks_name):
        install(*ALL)
    assert tree(sandbox.home) == before


def test_comments_are_refused_where_the_client_would_refuse_them():
    with pytest.raises(SessError, match="line 1"):
        parse_settings(CODEX, COMMENTED)


def test_a_linked_file_stays_a_link_and_keeps_its_mode(sandbox):
    target = sandbox.home / "dotfiles.json"
    target.write_text("{}\n")
    target.chmod(0o600)
    CLAUDE.home().mkdir()
    CLAUDE.hooks_file.symlink_to(target)
    install(CLAUDE)
    assert CLAUDE.hooks_file.is_symlink() and "hook claude" in target.read_text()
    remove(CLAUDE)
    assert CLAUDE.hooks_file.is_symlink() and target.read_text() == "{}\n"
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "link", [".claude", ".claude/settings.json", ".claude/skills", ".agents", ".agents/skills/sess-list"]
)
def test_a_link_into_a_folder_that_is_gone_stops_set_up_before_any_write(sandbox, link):
    (sandbox.home / link).parent.mkdir(parents=True, exist_ok=True)
    (sandbox.home / link).symlink_to(sandbox.home / "disk/dotfiles/gone")
    before = sorted(sandbox.home.rglob("*"))
    assert f"{link} is a link to" in sandbox.sess("setup", "--yes", code=1).err
    assert sorted(sandbox.home.rglob("*")) == before


def test_a_file_in_a_folders_place_stops_set_up_before_any_write(sandbox):
    (sandbox.home / ".agents").touch()
    assert ".agents is not a folder" in sandbox.sess("setup", "--yes", code=1).err
    assert not CLAUDE.home().exists()


def test_a_link_to_a_file_yet_to_be_made_is_filled_and_emptied_again(sandbox):
    target = sandbox.home / "dotfiles.json"
    CLAUDE.home().mkdir()
    CLAUDE.hooks_file.symlink_to(target)
    install(CLAUDE)
    assert "hook claude" in target.read_text()
    remove(CLAUDE)
    assert CLAUDE.hooks_file.is_symlink() and not target.exists()


def test_a_file_that_changes_after_the_plan_is_not_overwritten():
    save(CLAUDE, "{}")
    changes = plan_install([CLAUDE], str(SESS))
    save(CLAUDE, '{"model": "x"}')
    with pytest.raises(SessError, match="changed meanwhile"):
        apply_changes(changes)
    assert CLAUDE.hooks_file.read_text() == '{"model": "x"}'


def test_a_moved_program_is_reported_then_repointed_in_place():
    install(CODEX, program="/old place/it's/sess")
    places = [hook[:3] for hook in installed_hooks(CODEX)]
    page = CODEX.skills_folder() / "sess-status/SKILL.md"
    assert shlex.quote("/old place/it's/sess") + " status" in page.read_text()
    assert findings(CODEX)["hooks"].status == "broken"
    assert findings(CODEX)["skills"].detail == "out of date"
    install(CODEX)
    assert installed_hooks(CODEX) == [(*place, str(SESS)) for place in places]
    assert f"{SESS} status" in page.read_text()


def test_shared_skills_stay_until_their_last_client_is_removed(sandbox):
    assert len(plan_install([CODEX, GEMINI], str(SESS))) == 2 + 6
    install(CODEX, GEMINI)
    remove(CODEX)
    assert len(list(sandbox.home.glob(".agents/skills/*/SKILL.md"))) == 6
    remove(GEMINI)
    assert not (sandbox.home / ".agents").exists()


def test_an_edited_skill_is_neither_replaced_nor_removed():
    install(CLAUDE)
    page = CLAUDE.skills_folder() / "sess-close/SKILL.md"
    edited = page.read_text().replace("# Close", "# Always close")
    page.write_text(edited)
    install(CLAUDE, program="/elsewhere/sess")
    remove(CLAUDE)
    assert list(CLAUDE.skills_folder().glob("*/*")) == [page] and page.read_text() == edited
    assert "sess-close" in take_warnings()[0]


def test_set_up_grants_no_trust_and_no_way_out_of_a_sandbox(sandbox):
    save(CODEX, "{}")
    (config := CODEX.home() / "config.toml").write_text("# mine\n")
    install(*ALL)
    assert sorted(path.name for path in CODEX.home().iterdir()) == ["config.toml", "hooks.json"]
    assert config.read_text() == "# mine\n"
    assert [list(json.loads(each.hooks_file.read_text())) for each in ALL] == [["hooks"]] * 3
    assert not any("allowed-tools" in page.read_text() for page in sandbox.home.rglob("SKILL.md"))


def test_codex_hooks_count_only_once_the_person_has_trusted_each():
    install(CODEX)
    names = "session_start user_prompt_submit pre_tool_use permission_request post_tool_use stop interrupt"
    for event in [*names.split(), "pre_compact", "post_compact", "session_end"]:
        assert findings(CODEX)["hooks"].detail == "not trusted yet"
        with open(CODEX.home() / "config.toml", "a") as config:
            config.write(f'[hooks.state."{CODEX.hooks_file}:{event}:0:0"]\ntrusted_hash = "sha256:0"\n')
    assert findings(CODEX)["hooks"].status == "ok"


@pytest.mark.parametrize(
    ("installer", "settings"),
    [(CLAUDE, {"disableAllHooks": True}), (GEMINI, {"hooksConfig": {"enabled": False}})],
)
def test_hooks_that_are_switched_off_are_reported(installer, settings):
    save(installer, json.dumps(settings))
    install(installer)
    assert next(iter(settings)) in findings(installer)["hooks"].detail
    assert "will run no hook" in take_warnings()[0]
