import json
import re
import shlex
import tomllib
from pathlib import Path

import hypothesis
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.agents.codex.install import trust_hash
from sess.agents.install.model import all_installers
from sess.agents.install.plan import apply_changes, plan_install, plan_removal, skill_pages
from sess.base.errors import SessError
from sess.base.notices import take_warnings
from sess.cli.doctor import check_client
from tests.support.sandbox import SESS

*ALL, OPENCODE, COPILOT = all_installers()
CLAUDE, CODEX, GEMINI = ALL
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
    apply_changes(plan_removal(installers, [other for other in ALL if other not in installers]))


def save(installer, content):
    installer.path.parent.mkdir(exist_ok=True)
    installer.path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return installer.path.read_bytes()


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def installed_hooks(installer):
    return installer.find(installer.path.read_text("utf-8-sig"))


def findings(installer):
    found = check_client(installer, str(SESS), Path.home() / "app")
    return {finding.name.split()[-1]: finding for finding in found}


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(SETTINGS),
        json.dumps(SETTINGS, indent="\t", ensure_ascii=False) + "\n",
        b"\xef\xbb\xbf" + json.dumps(SETTINGS, indent=4).replace("\n", "\r\n").encode(),
        "",
        " \n",
        "{ }",
        '{"hooks": {}}',
        '{"hooks": {"SessionStart": [ ], "Other": []}}',
        '{"hooks": {"a": []}, "hooks": {"SessionEnd": [7, {"hooks": null}]}}',
    ],
)
def test_installing_twice_gives_one_entry_and_removing_gives_the_original(content):
    installer = CLAUDE
    original = save(installer, content)
    install(installer)
    assert plan_install([installer], str(SESS)) == []
    assert sorted(hook.event for hook in installed_hooks(installer)) == sorted(installer.hooks.events)
    remove(installer)
    assert installer.path.read_bytes() == original


def test_removing_leaves_no_file_or_folder_behind(sandbox):
    before = tree(sandbox.home)
    install(*ALL)
    remove(*ALL)
    assert tree(sandbox.home) == before


@pytest.mark.parametrize("content", [COMMENTED, COMMENTED.replace("\n", "\r\n"), "// nothing yet"])
def test_comments_and_order_stay(content):
    save(GEMINI, content)
    install(GEMINI)
    remaining = iter(GEMINI.path.read_bytes().decode())
    assert all(character in remaining for character in content)
    assert len(installed_hooks(GEMINI)) == len(GEMINI.hooks.events)
    remove(GEMINI)
    assert GEMINI.path.read_bytes().decode() == content


values = st.sampled_from([None, 7, 'a"\\/*{}[],: é\n', [], {}, [[], "//"], {'k"/}': {"": [None]}, "k": "*/"}])
events = st.dictionaries(st.sampled_from(["AfterTool", "SessionEnd", "X"]), st.lists(values, max_size=2))


@given(
    st.fixed_dictionaries({}, optional={"a": values, "hooks": events, "z": values}),
    st.sampled_from([None, 0, 2]),
)
@hypothesis.settings(max_examples=25)
def test_removal_is_the_exact_inverse_for_any_settings(settings, indent):
    text = json.dumps(settings, indent=indent)
    installed = GEMINI.with_hooks(text, "/opt/my tools/sess", "\n")
    assert set(GEMINI.programs(installed)) == {"/opt/my tools/sess"}
    assert GEMINI.without_hooks(installed, GEMINI.empty_parts(text), "\n") == text


def test_what_the_person_added_since_survives_removal():
    install(CLAUDE)
    settings = json.loads(CLAUDE.path.read_text())
    settings["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    settings["hooks"]["PreCompact"].append(THEIRS)
    save(CLAUDE, json.dumps({**settings, "model": "x"}, indent=2))
    remove(CLAUDE)
    expected = {"hooks": {"Stop": [THEIRS], "PreCompact": [THEIRS]}, "model": "x"}
    assert CLAUDE.path.read_text() == json.dumps(expected, indent=2)


@pytest.mark.parametrize(
    "command", ["sess hook claude", "/bin/nice /bin/sess hook claude", "/x/mess hook claude"]
)
def test_a_hook_written_by_hand_is_not_ours(command):
    original = save(CLAUDE, json.dumps({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}))
    install(CLAUDE)
    remove(CLAUDE)
    assert CLAUDE.path.read_bytes() == original


@pytest.mark.parametrize("installer", [CLAUDE, GEMINI], ids=["first", "last"])
@pytest.mark.parametrize(
    "content",
    ['{"a": 1,}', "[]", '{"hooks": []}', '{"hooks": {"SessionEnd": {}}}', '{"a": NaN}', "[" * 50_000],
    ids=range(6),
)
def test_invalid_settings_are_refused_before_any_client_is_touched(sandbox, installer, content):
    save(installer, content)
    before = tree(sandbox.home)
    with pytest.raises(SessError, match=installer.path.name):
        install(*ALL)
    assert tree(sandbox.home) == before


def test_comments_are_refused_where_the_client_would_refuse_them():
    with pytest.raises(SessError, match="line 1"):
        CODEX.parse(COMMENTED)


def test_a_linked_file_stays_a_link_and_keeps_its_mode(sandbox):
    target = sandbox.home / "dotfiles.json"
    target.write_text("{}\n")
    target.chmod(0o600)
    CLAUDE.path.parent.mkdir()
    CLAUDE.path.symlink_to(target)
    install(CLAUDE)
    assert CLAUDE.path.is_symlink() and "hook claude" in target.read_text()
    remove(CLAUDE)
    assert CLAUDE.path.is_symlink() and target.read_text() == "{}\n"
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
    assert not CLAUDE.path.parent.exists()


def test_a_link_to_a_file_yet_to_be_made_is_filled_and_emptied_again(sandbox):
    target = sandbox.home / "dotfiles.json"
    CLAUDE.path.parent.mkdir()
    CLAUDE.path.symlink_to(target)
    install(CLAUDE)
    assert "hook claude" in target.read_text()
    remove(CLAUDE)
    assert CLAUDE.path.is_symlink() and not target.exists()


def test_a_file_that_changes_after_the_plan_is_not_overwritten():
    save(CLAUDE, "{}")
    changes = plan_install([CLAUDE], str(SESS))
    save(CLAUDE, '{"model": "x"}')
    with pytest.raises(SessError, match="changed meanwhile"):
        apply_changes(changes)
    assert CLAUDE.path.read_text() == '{"model": "x"}'


def test_a_moved_program_is_reported_then_repointed_in_place():
    install(CODEX, program="/old place/it's/sess")
    places = [hook[:3] for hook in installed_hooks(CODEX)]
    page = Path(CODEX.skills_folders[0]) / "sess-status/SKILL.md"
    assert shlex.quote("/old place/it's/sess") + " status" in page.read_text()
    assert findings(CODEX)["hooks"].status == "broken"
    assert findings(CODEX)["skills"].detail == "out of date"
    install(CODEX)
    assert [(*hook[:3], hook.program) for hook in installed_hooks(CODEX)] == [
        (*place, str(SESS)) for place in places
    ]
    assert f"{SESS} status" in page.read_text()


def test_shared_skills_stay_until_their_last_client_is_removed(sandbox):
    assert len(plan_install([CODEX, GEMINI], str(SESS))) == 3 + len(skill_pages("", ""))
    install(CODEX, GEMINI)
    remove(CODEX)
    assert len(list(sandbox.home.glob(".agents/skills/*/SKILL.md"))) == len(skill_pages("", ""))
    assert {change.agent for change in plan_removal(ALL, [])} == {"gemini"}
    remove(GEMINI)
    assert not (sandbox.home / ".agents").exists()


def test_shared_skills_are_current_for_clients_that_run_different_links(sandbox):
    install(GEMINI, program=str(sandbox.bin / "sess"))
    install(CODEX)
    assert findings(CODEX)["skills"].status == findings(GEMINI)["skills"].status == "ok"
    assert plan_install([CODEX, GEMINI], str(SESS)) == []


def test_an_edited_skill_is_neither_replaced_nor_removed():
    install(CLAUDE)
    page = Path(CLAUDE.skills_folders[0]) / "sess-close/SKILL.md"
    edited = page.read_text().replace("# Close", "# Always close")
    page.write_text(edited)
    install(CLAUDE, program="/elsewhere/sess")
    remove(CLAUDE)
    assert list(Path(CLAUDE.skills_folders[0]).glob("*/*")) == [page] and page.read_text() == edited
    assert "sess-close" in take_warnings()[0]


def test_set_up_grants_no_trust_and_no_way_out_of_a_sandbox(sandbox):
    save(CODEX, "{}")
    (config := CODEX.path.parent / "config.toml").write_text("# mine\n")
    install(*ALL)
    assert sorted(path.name for path in CODEX.path.parent.iterdir()) == ["config.toml", "hooks.json"]
    assert config.read_text() == "# mine\n"
    assert [list(json.loads(installer.path.read_text())) for installer in ALL] == [["hooks"]] * 3


def trust(hook, **review):
    event = re.sub("(?<=.)([A-Z])", r"_\1", hook.event).lower()
    review = {"trusted_hash": trust_hash(hook), **review}
    with open(CODEX.path.parent / "config.toml", "a") as config:
        config.write(f'[hooks.state."{CODEX.path}:{event}:0:0"]\n')
        config.writelines(f"{key} = {json.dumps(value)}\n" for key, value in review.items())


@pytest.mark.parametrize(
    ("review", "detail"),
    [
        ({}, "installed"),
        ({"trusted_hash": "sha256:0"}, "changed since you trusted them"),
        ({"enabled": False}, "the PostCompact hook is switched off"),
    ],
)
def test_codex_hooks_count_only_once_the_person_has_trusted_each(review, detail):
    install(CODEX)
    *others, last = installed_hooks(CODEX)
    for hook in others:
        trust(hook)
    assert findings(CODEX)["hooks"].detail == "not trusted yet"
    trust(last, **review)
    assert findings(CODEX)["hooks"].detail.startswith(detail)


@pytest.mark.parametrize(
    ("installer", "name", "content", "setting"),
    [
        (CLAUDE, ".claude/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        (CLAUDE, "app/.claude/settings.local.json", '{"disableAllHooks": true}', "disableAllHooks"),
        (CODEX, ".codex/config.toml", "features.hooks = false", "features.hooks"),
        (CODEX, ".codex/config.toml", "features.codex_hooks = false", "features.codex_hooks"),
        (GEMINI, ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "hooksConfig.enabled"),
        (
            GEMINI,
            "app/.gemini/settings.json",
            '{"hooksConfig": {"disabled": ["/sess hook gemini"]}}',
            "disabled",
        ),
    ],
)
def test_hooks_that_are_switched_off_are_reported(sandbox, installer, name, content, setting):
    path = sandbox.home / name
    path.parent.mkdir(parents=True)
    path.write_text(content)
    install(installer)
    finding = findings(installer)["hooks"]
    assert finding.status == "missing" and setting in finding.detail and str(path) in finding.fix


@pytest.mark.parametrize(
    "spelling",
    ["$HOME/bin/sess", '"${HOME}/bin/sess"', "~/bin/sess", "sess", "${BIN:-$HOME/bin}/sess", "$(which sess)"],
)
def test_a_path_that_the_person_made_portable_is_still_ours(sandbox, spelling):
    program = sandbox.home / "bin/sess"
    program.parent.mkdir()
    program.symlink_to(SESS)
    install(CLAUDE, program=str(program))
    portable = CLAUDE.path.read_text().replace(str(program), json.dumps(spelling)[1:-1])
    save(CLAUDE, portable)
    assert findings(CLAUDE)["hooks"].status == "ok"
    install(CLAUDE)
    assert CLAUDE.path.read_text() == portable
    remove(CLAUDE)
    assert not CLAUDE.path.exists()


def test_a_plugin_whose_path_was_made_portable_is_current(sandbox):
    (sandbox.home / "sess").symlink_to(SESS)
    install(OPENCODE)
    portable = save(OPENCODE, OPENCODE.path.read_text().replace(str(SESS), "$HOME/sess"))
    assert findings(OPENCODE)["hooks"].status == "ok"
    install(OPENCODE)
    assert OPENCODE.path.read_bytes() == portable


def test_copilots_skills_use_bare_names_only_where_the_path_leads_to_this_sess(sandbox):
    page = sandbox.home / ".copilot/skills/sess-status/SKILL.md"
    install(COPILOT)
    assert "   sess-read status" in page.read_text() and "   sess note" in page.read_text()
    (sandbox.bin / "sess").unlink()
    (sandbox.bin / "sess").symlink_to("/bin/true")
    assert findings(COPILOT)["skills"].detail == "out of date"
    install(COPILOT)
    assert f"{SESS} status" in page.read_text()


def test_the_shared_skills_that_copilot_once_used_go_unless_another_client_needs_them(sandbox):
    install(CODEX)
    install(COPILOT)
    assert (sandbox.home / ".agents/skills/sess-status/SKILL.md").exists()
    CODEX.path.unlink()
    install(CLAUDE)
    assert (sandbox.home / ".agents/skills/sess-status/SKILL.md").exists()
    install(COPILOT)
    assert not (sandbox.home / ".agents").exists() and findings(COPILOT)["skills"].status == "ok"


def test_a_skills_folder_that_links_to_another_clients_is_current_for_both(sandbox):
    install(CLAUDE)
    (sandbox.home / ".copilot").mkdir(exist_ok=True)
    (sandbox.home / ".copilot/skills").symlink_to(sandbox.home / ".claude/skills")
    install(COPILOT)
    assert findings(CLAUDE)["skills"].status == findings(COPILOT)["skills"].status == "ok"


def test_geminis_policy_allows_the_reading_commands_of_the_skills_and_no_other(sandbox):
    sess = shlex.quote('/my "odd" tööls (1)/sess')
    (policy,) = GEMINI.policies(sess).values()
    regex = tomllib.loads(policy)["rule"][0]["commandRegex"]
    pages = b"".join(page.split(b"---\n", 2)[2] for page in skill_pages("WRITE", "READ").values()).decode()
    acting = [("WRITE", line) for line in ("list --json --act", "needs --answer", "close -m --dry-run")]
    for program, line in re.findall(r"(WRITE|READ) ([^`\n<]+)", pages) + acting:
        as_json = json.dumps(f"{sess} {line}", ensure_ascii=False)[1:]
        assert bool(re.match(regex, as_json)) == (program == "READ"), line


def test_geminis_policy_goes_with_its_hooks_and_gives_way_to_an_extensions(sandbox):
    policies = sandbox.home / ".gemini/policies"
    install(CODEX, GEMINI)
    remove(GEMINI)
    assert not policies.exists()
    install(GEMINI)
    assert findings(GEMINI)["skills"].detail == "9 skills" and list(policies.iterdir())
    (sandbox.home / ".gemini/extensions/guard/policies").mkdir(parents=True)
    install(GEMINI)
    assert findings(GEMINI)["skills"].status == "ok" and not policies.exists()


def test_opencodes_pure_mode_is_reported(monkeypatch):
    install(OPENCODE)
    monkeypatch.setenv("OPENCODE_PURE", "1")
    assert "OPENCODE_PURE" in findings(OPENCODE)["hooks"].detail


def test_an_invalid_codex_config_in_the_project_is_reported(sandbox, repo):
    install(CODEX)
    repo.write(".codex/config.toml", "[features\n")
    finding = findings(CODEX)["settings"]
    assert finding.status == "broken" and f"{repo / '.codex/config.toml'} is not valid TOML" in finding.detail


@pytest.mark.parametrize(
    ("installer", "old"), [(CLAUDE, "|Bash"), (CODEX, "|Bash"), (GEMINI, "|run_shell_command")]
)
def test_hooks_from_before_shell_calls_were_observed_are_updated_in_place(installer, old):
    install(installer)
    current = installer.path.read_text()
    save(installer, current.replace(old, ""))
    assert findings(installer)["hooks"].detail == "out of date"
    install(installer)
    assert installer.path.read_text() == current


def test_a_group_that_is_shared_with_the_persons_hook_keeps_its_matcher():
    ours = {"type": "command", "command": f"{SESS} hook claude"}
    shared = {"matcher": "AskUserQuestion", "hooks": [ours, *THEIRS["hooks"]]}
    save(CLAUDE, json.dumps({"hooks": {"PreToolUse": [shared]}}))
    install(CLAUDE)
    theirs, added = json.loads(CLAUDE.path.read_text())["hooks"]["PreToolUse"]
    assert theirs == {"matcher": "AskUserQuestion", **THEIRS} and added["matcher"] == "AskUserQuestion|Bash"
