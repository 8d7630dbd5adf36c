import pytest

from sess.agents.shell.intent import read_effects, read_intent
from sess.agents.shell.scopes import covers


def name(line, code=0, output=""):
    (found,) = read_effects(read_intent(line, "/app"), code, output).checks
    return found


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        ("pytest", "pytest -q tests/test_a.py"),
        ("pytest tests/", "pytest -k parser"),
        ("pytest tests/unit", "pytest ./tests/unit/test_a.py"),
        ("pytest tests/test_a.py", "pytest tests/test_a.py::test_one"),
        ("pytest tests/test_a.py tests/test_b.py", "pytest tests/test_a.py"),
        ("python -m unittest discover -s tests", "python -m unittest tests.test_a"),
        ("go test ./...", "go test ./store/..."),
        ("go test ./store", "go test ./store -run TestGet -v"),
        ("cargo test", "cargo test parser"),
        ("cargo test --workspace", "cargo test -p core"),
        ("npm test", "npm test -- cart.test.ts"),
        ("npm test", "npm run test:unit"),
        ("npx vitest run", "npx vitest run -t totals"),
        ("make test", "make test-unit"),
        ("ruff check .", "ruff check app.py"),
        ("mvn test", "mvn test -Dtest=CartTest"),
    ],
)
def test_only_the_wider_run_covers_the_other(wide, narrow):
    assert covers(name(wide), name(narrow))
    assert not covers(name(narrow), name(wide))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("pytest", "pytest -x -n 4 --tb short --cov src/app -p no:cacheprovider tests/"),
        ("pytest", "pytest --lf"),
        ("pytest api/tests/test_a.py", "cd api && pytest tests/test_a.py"),
        ("pytest tests/test_a.py", "python -m unittest tests.test_a"),
        ("go test ./...", "go test -race -count=1 -timeout 30s ./..."),
        ("npm test", "npm run test:ci -- --silent"),
        ("make test", "make test docs V=1"),
        ("tsc", "tsc --noEmit -p tsconfig.json"),
    ],
)
def test_the_same_run_in_other_words(one, other):
    assert covers(name(one), name(other))
    assert covers(name(other), name(one))


def test_one_file_says_nothing_about_another():
    assert not covers(name("pytest tests/test_b.py"), name("pytest tests/test_a.py"))


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("python -m pytest", "/usr/bin/python: No module named pytest"),
        ("pytest tests/test_typo.py", "ERROR: file or directory not found: tests/test_typo.py"),
    ],
)
def test_any_run_makes_up_for_one_that_never_began(line, output):
    assert covers(name("python -m unittest test_calc"), name(line, 1, output))
