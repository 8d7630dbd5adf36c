"""Installing from a wheel and from a git URL, away from the checkout and with no network."""

import shutil
import sys
import zipfile

import pytest

from sess import __version__
from tests.support.project import LAYERS, offline_index, published
from tests.support.sandbox import PROJECT, missing


def succeeded(result):
    assert result.code == 0, result.out + result.err
    return result.out


def install(sandbox, source, requirement):
    """`uv tool install`. Return a way to run the command from a project that has a `cli/` of its own."""
    (sandbox.bin / "sess").unlink()
    (sandbox.bin / "sess-read").unlink()
    env = {**offline_index(), "UV_TOOL_BIN_DIR": sandbox.bin}
    succeeded(sandbox.run(sys.executable, "-m", "uv", "tool", "install", "--no-index", requirement, env=env))
    source.path.rename(sandbox.home / "gone")
    project = sandbox.repo("other", {"cli/__init__.py": "raise SystemExit('the wrong cli')\n"})

    def sess(*arguments):
        return succeeded(sandbox.run("sess", *arguments, cwd=project.path, env={"PYTHONPATH": "."}))

    return sess


def test_the_wheel_holds_the_whole_tree_and_runs(sandbox):
    source, dist = published(sandbox), sandbox.home / "dist"
    # By way of the source distribution, so that must be whole too.
    succeeded(sandbox.run(sys.executable, "-m", "build", "--no-isolation", "--outdir", dist, source.path))
    (wheel,) = dist.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    tracked = source.git("ls-files", "sess", *LAYERS).splitlines()
    files = [name for name in tracked if not (source / name).is_symlink()]
    assert packed == {f"sess/{name.removeprefix('sess/')}" for name in files}
    sess = install(sandbox, source, wheel)
    assert "Still dirty: notes.txt" in sess("demo")
    sess("setup", "--agent", "claude", "--yes")
    assert (sandbox.home / ".claude/skills/sess-close/SKILL.md").is_file()


def test_it_installs_from_a_git_url(sandbox):
    source = published(sandbox)
    sess = install(sandbox, source, f"git+{source.path.as_uri()}")
    assert sess("--version") == f"sess {__version__}\n"
    assert succeeded(sandbox.run("sess-read", "needs", "--json")) == "[]\n"


def test_make_passes_over_an_old_python_or_says_what_to_install(sandbox):
    make = shutil.which("make") or missing("make")
    venv = sandbox.home / "venv"

    def install_python(name, version):
        """A Python that claims `version`, and whose `-m venv DIR` only leaves its name in DIR."""
        script = f"""#!/bin/sh
            [ "$1" = -c ] && exec {sys.executable} -c "import sys; sys.version_info = {version}; $2"
            /bin/mkdir "$3" && echo {name} > "$3/made-by"
        """
        (sandbox.bin / name).write_text(script)
        (sandbox.bin / name).chmod(0o755)

    def run_make(target):
        return sandbox.run(make, f"VENV={venv}", target, cwd=PROJECT, env={"PATH": sandbox.bin})

    install_python("python3", (3, 9))
    refused = run_make("demo")
    assert refused.code == 2 and "needs Python 3.11 or later" in refused.err
    assert not venv.exists()
    install_python("python3.12", (3, 12))
    succeeded(run_make(venv / "bin/python"))
    assert (venv / "made-by").read_text() == "python3.12\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sess ha", ["handover"]),
        ("sess card re", ["resolve", "renumber"]),
        ("sess close --dr", ["--dry-run", "--draft"]),
        ("sess status --view de", ["decisions", "delta"]),
    ],
)
def test_bash_completes(sandbox, typed, offered):
    script = f"""
        source <(sess --show-completion)
        COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}
        "$(complete -p sess | cut -d' ' -f5)" sess
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    assert succeeded(sandbox.run("bash", "-c", script)).split() == offered


def test_the_version_is_told_without_loading_any_command(sandbox):
    imported = sandbox.sess("--version", env={"PYTHONPROFILEIMPORTTIME": 1}).err.split()
    assert "sess.cli.app" in imported and "git" not in imported
