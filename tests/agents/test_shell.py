import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.agents.shell.intent import made_change, read_effects, read_intent
from sess.agents.shell.steps import steps_of
from sess.agents.shell.writes import content_written


def effects(line, code=0, output="", cwd="/r"):
    return read_effects(read_intent(line, cwd), code, output)


def writes(line, code=0, cwd="/r"):
    marks = {"created": "+", "edited": "~", "deleted": "-"}
    return " ".join(
        marks[write.change] + os.path.relpath(write.path, cwd)
        for write in effects(line, code, cwd=cwd).writes
    )


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("echo a > a.txt; echo b >>b.txt 2>/dev/null", "~a.txt ~b.txt"),
        ("make &> log 2>&1 >&2", "~log"),
        ("echo 'a > b' \"c > d\" e\\>f # > g", ""),
        ("cat > 'my notes.md' <<'EOF'\nrm everything > here\nEOF\nrm old", "~my notes.md -old"),
        ("cat <<-EOF > a\n\tx\n\tEOF\ncat <<EOF | tee -a b c\ny\nEOF", "~a ~b ~c"),
        ("python3 - <<EOF\nif a > b: pass\nEOF", ""),
        ("rm -rf build -- -odd", "-build --odd"),
        ("mv a.py b.py && cp b.py c.py lib/", "-a.py +b.py +lib/b.py +lib/c.py"),
        ("cp -t lib a.py", "+lib/a.py"),
        ("git -C sub mv a b; git rm -q c; git rm --cached d", "-sub/a +sub/b -c -d"),
        ("sed -i 's/a/b/' one two", "~one ~two"),
        ("sed -i '' -e 's/a/b/' -e 's/c/d/' one", "~one"),
        ("sed -Ei.bak s/a/b/ one; sed -n 1p two; sed -e s/i/j/ three", "~one"),
        ("perl -pi -e 's/a/b/' one; perl -0pi -e x two; perl -Mstrict three", "~one ~two"),
        ("cd src && (cd deep; touch a) && echo > b; cd .. ; echo > c", "+src/deep/a ~src/b ~c"),
        ("cd $WHERE && rm a /r/b", "-b"),
        ('F=a.txt; echo > "$F"; echo > ${F}.bak; echo > $G; echo > $(mktemp)', "~a.txt ~a.txt.bak"),
        ("for f in a {b,c}; do mv $f $f.py; done", "-a +a.py -b +b.py -c +c.py"),
        ("touch src/{a,b}.py; mv {old,new}.py; cp c{,.bak}", "+src/a.py +src/b.py -old.py +new.py +c.bak"),
        ("rm {a,b}/c '{e,f}' ${G,,} {a,b}{c,d}", "-a/c -b/c -{e,f}"),
        ("git apply <<EOF\n--- a/a\n+++ b/a\n--- /dev/null\n+++ b/b\t2026\nEOF", "~a ~b"),
        ("git apply --check <<EOF\n+++ b/a\nEOF\ngit apply fix.diff", ""),
        (
            "curl -sSLo a example.com; wget -qO b example.com; curl -o /dev/null x",
            "~a ~b",
        ),
        ("rm *.pyc {1..3}; rm 'x[1].txt' app/[id]/page.tsx", "-x[1].txt"),
        ("sudo env A=1 timeout 5 rm a", "-a"),
        ("bash -lc 'cd sub && rm a'", "-sub/a"),
        ("if true; then rm a; fi", "-a"),
        ("[[ a > b ]] && (( 2 > 1 ))", ""),
        ("test -e a || echo > a", ""),
        ("rm a \\\n  b", "-a -b"),
    ],
)
def test_files_written_by_name(line, expected):
    assert writes(line) == expected


@pytest.mark.parametrize(
    ("line", "content"),
    [
        ("cat > a <<'EOF'\n\\$x\n\nEOF", "\\$x\n\n"),
        ("cat > a <<-EOF\n\t\\$x\n\tEOF", "$x\n"),
        ("printf '%s\\n' one two | tee a", "one\ntwo\n"),
        ("echo -n one two > a", "one two"),
        ("cat >> a <<EOF\nx\nEOF", None),
        ("echo $(date) > a", None),
        ("sort b > a", None),
        ("echo -e 'one\\ntwo' > a", "one\ntwo\n"),
        ("cat > a <<< 'one two'", "one two\n"),
    ],
)
def test_the_content_that_a_commands_text_shows(line, content):
    assert content_written(line, len(steps_of(line, "/r")) - 1) == content


@pytest.mark.parametrize(
    ("line", "packages"),
    [
        ("corepack pnpm --filter web add -D @scope/a@^2 b", [("@scope/a", "b")]),
        ("uv add 'rich[all]>=13' https://token@example.com/a.git", [("rich",)]),
        ("cargo add serde --features derive; go mod tidy", [("serde",), ()]),
        ("yarn workspace web add a; yarn; uv add --group docs b", [("a",), (), ("docs", "b")]),
        ("npm install -g a; npm test; uv pip install a", []),
    ],
)
def test_the_packages_that_a_package_manager_is_given(line, packages):
    assert [install.packages for install in read_intent(line, "/r").installs] == packages


@pytest.mark.parametrize(
    ("line", "is_new", "seconds", "expected"),
    [
        ("./gen", False, 1, True),
        ("./gen", False, 9, False),
        ("./gen", True, 9, True),
        ("python 01_generate.py", False, 1, True),
        ("./gen --out=src/a.py", False, 9, True),
        ("./gen data.py a.py.j2", False, 9, False),
        ("python src/a.py", False, 9, False),
        ("pytest src/a.py", True, 1, False),
        ("black src/a.py", False, 1, True),
        ("black src/a.py && pytest", True, 9, False),
        ("black src/a.py && git commit -am x", False, 1, False),
        ("sed -i s/a/b/ src/a.py && black .", False, 9, True),
        ("./gen && pytest", True, 1, False),
        ("git add src/a.py && git commit -m x", False, 1, False),
        ("git checkout stash@{0} -- src/a.py", False, 1, False),
        ("for f in src/a.py b.py; do ./gen $f; done", False, 9, True),
        ("curl -sSLo src/a.py https://example.com/a", False, 9, True),
        ("curl -s https://example.com/a.py", False, 1, False),
        ("find src -name '*.orig' -delete", False, 1, True),
        ("sed -n 1p src/a.py; gh pr view", False, 1, False),
    ],
)
def test_which_commands_account_for_a_change_seen_after_them(line, is_new, seconds, expected):
    assert made_change(read_intent(line, "/r"), "src/a.py", is_new, seconds) is expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("python3 - <<EOF\nopen('src/a.py', 'w')\nEOF", True),
        ("patch -p1 < fix.diff", True),
        ("grep -q x src/a.py || echo x >> src/a.py", True),
        ("cd src && rm *.py", True),
        ("grep -rl old . | xargs sed -i s/old/new/", True),
        ("git ls-files | xargs -I{} perl -pi -e s/old/new/ {}", True),
        ("find . -name '*.py' -exec sed -i s/old/new/ {} +", True),
        ("find . -name '*.pyc' -delete; rm -rf $SCRATCH; ls > $LOG; git ls-files | xargs wc", False),
        ("for f in src/*.py; do sed -i s/a/b/ $f; done", True),
        ("for f in b c; do sed -i s/a/b/ $f.py; done", False),
        ("cd /tmp/scratch && rm *", False),
        ("cat > notes.md <<EOF\nSee a.py\nEOF", False),
        ("cp src/a.py /tmp && python src/a.py && pytest src/a.py", False),
    ],
)
def test_the_files_that_a_script_or_a_glob_is_aimed_at(line, expected):
    assert read_intent(line, "/*").is_aimed_at("/r/src/a.py") is expected


def test_a_move_into_an_existing_folder_names_the_file_inside(tmp_path):
    (tmp_path / "lib").mkdir()
    assert writes("mv a.py lib", cwd=str(tmp_path)) == "-a.py +lib/a.py"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sed -i s/a/b/ a && pytest", "~a"),
        ("pytest && rm a", ""),
        ("rm a", ""),
        ("echo x >> a; exit 1", "~a"),
        ("pytest > log", "~log"),
    ],
)
def test_a_failed_line_claims_only_what_it_must_have_reached(line, expected):
    assert writes(line, code=1) == expected


@pytest.mark.parametrize(
    ("line", "code", "output", "expected"),
    [
        ("pytest -q", 0, "", {"pytest": True}),
        ("cd api && uv run python -m pytest -x", 1, "3 passed", {"pytest": False}),
        ("pytest | tail -5", 0, "1 failed, 2 passed in 0.1s", {"pytest": False}),
        ("pytest | tail -5", 0, "\x1b[32m3 passed\x1b[0m", {"pytest": True}),
        ("pytest | grep foo", 1, "", {"pytest": None}),
        ("set -o pipefail; pytest | tail", 1, "", {"pytest": False}),
        ("python3 -m unittest 2>&1 | tail -3", 0, "Ran 2 tests\n\nFAILED (errors=1)", {"unittest": False}),
        ("npm test || true", 0, "Tests: 0 failed, 4 passed", {"npm test": True}),
        ('make check; echo "exit=$?"', 0, "exit=2", {"make check": False}),
        ("go test ./... | tail", 0, "ok  \ta\nFAIL\tb", {"go test": False}),
        ("ruff check . && pytest", 1, "Found 2 errors.", {"ruff check": False}),
        ("ruff check . && pytest", 1, "All checks passed!\n1 failed", {"ruff check": True, "pytest": False}),
        ("pytest && git commit -m x", 1, "4 passed\nnothing to commit", {"pytest": True}),
        ("for p in a b; do go test ./$p; done", 0, "ok a", {"go test -- a": True, "go test -- b": True}),
        ("npm run lint:ci && npx tsc", 0, "", {"npm run lint:ci": True, "tsc": True}),
        ("python3 test_calc.py", 1, "AssertionError", {"test_calc.py": False}),
        ("gtimeout 60 pytest", 1, "", {"pytest": False}),
        ("caffeinate -i -t 600 swift test", 0, "", {"swift test": True}),
        ("arch -arch x86_64 npm test", 0, "", {"npm test": True}),
        ("./scripts/test.sh", 0, "", {"test.sh": True}),
        ("docker compose run --rm web python -m pytest -q", 1, "", {"pytest": False}),
        ("docker exec -it web npm test", 0, "", {"npm test": True}),
        ("dotenv -- cargo +nightly test", 0, "", {"cargo test": True}),
        ("yarn workspace api lint", 1, "", {"yarn lint": False}),
        ("docker run image pip install pytest; docker logs pytest", 1, "", {}),
        ("grep -r pytest .; echo npm test; pip install pytest; pytest --version", 1, "", {}),
    ],
)
def test_checks_and_their_verdicts(line, code, output, expected):
    assert effects(line, code, output).checks == expected


@pytest.mark.parametrize(
    "line", ["ruff format .", "black a.py", "npx prettier --write .", "ruff check --fix", "make fmt"]
)
def test_formatters(line):
    assert read_intent(line, "/r").formats


@pytest.mark.parametrize(
    "line", ["ruff format --check", "prettier a.js", "npm run format:check", "npm install"]
)
def test_commands_that_format_nothing(line):
    assert not read_intent(line, "/r").formats


@pytest.mark.parametrize(
    ("line", "code", "output", "expected"),
    [
        ("git commit -qam 'Fix it'", 0, "", [("", "Fix it")]),
        (
            'git commit -m "$(cat <<\'EOF\'\nDon\'t (ever) "fail"\n\nWhy.\nEOF\n)"',
            0,
            "",
            [("", 'Don\'t (ever) "fail"')],
        ),
        ("git commit -F - <<EOF\nFrom stdin\nEOF", 0, "", [("", "From stdin")]),
        (
            "git commit -m x && git push",
            1,
            "[main (root-commit) abc1234] Real\nrejected",
            [("abc1234", "Real")],
        ),
        ("git commit -m x", 1, "nothing to commit", []),
        ("git commit -m x | tail -1", 0, "nothing to commit, working tree clean", []),
        ("echo git commit -m x", 0, "", []),
    ],
)
def test_commits(line, code, output, expected):
    assert effects(line, code, output).commits == expected


def test_a_push_counts_only_when_it_went_through():
    assert effects("git push -u origin x").pushed
    assert not effects("git push 2>&1 | tail", 0, " ! [rejected] main").pushed
    assert not effects("git push --dry-run").pushed


@pytest.mark.parametrize(
    ("line", "only"),
    [
        ("sess close --yes", True),
        ("cd /r && /opt/bin/sess status --json | python3 -m json.tool", True),
        ("cat <<EOF | sess note --from -\n[]\nEOF", True),
        ("sess status; pytest", False),
        ("echo sess close", False),
    ],
)
def test_a_line_that_only_runs_sess(line, only):
    assert read_intent(line, "/r").only_sess is only


_PIECES = [
    *"'\"`\\()&|;<>#$\n {}=*\0\1",
    "<<",
    "$(",
    "$(cat",
    "EOF",
    "rm ",
    "git ",
    "-C ",
    "sed -i ",
    "cd ",
    "sh -c ",
    "for ",
    " in ",
]


@given(st.lists(st.sampled_from(_PIECES), max_size=30).map("".join))
def test_any_text_gives_only_absolute_paths(line):
    assert all(write.path.startswith("/") and "\0" not in write.path for write in effects(line).writes)
