"""Which differences a formatter or a package manager accounts for."""

import pytest

from sess.ledger.ownership.dependencies import take_packages
from sess.ledger.ownership.formatting import take_formatting
from sess.repo.hunks import split_lines


def formatted(path, old, new):
    return "".join(take_formatting(path, split_lines(old), split_lines(new)))


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "x=f('a',b)\n", 'x = f(\n    "a",\n    b,\n)\n'),
        ("a.py", "if a:\n  b()\nc()", "if a:\n    b()\n\n\nc()\n"),
        ("a.py", "return a and b\n", "return (\n    a\n    and b\n)\n"),
        ("a.py", "import sys\nfrom a import c, b\n", "from a import (\n    b,\n    c,\n)\nimport sys\n"),
        ("a.ts", "const f = x => ({a: 'b'})\n", 'const f = (x) => ({\n\ta: "b",\n});\n'),
        ("a.py", "'''Adds.'''\n", '"""Adds."""\n'),
        ("a.ts", "x = {'a': b && c || d}\n", "x = { a: (b && c) || d };\n"),
        ("a.ts", "type K = A | B\n", "type K =\n  | A\n  | B;\n"),
        ("a.tsx", "<p>a <b /></p>\n", '<p>\n  a{" "}\n  <b />\n</p>\n'),
        ("a.tsx", "{a && <b />}\n", "{a && (\n  <b />\n)}\n"),
        ("a.py", '"""Adds.\n  \nMore. \n"""\n', '"""Adds.\n\nMore.\n"""\n'),
        ("a.md", "* **c** *a*\n\n|b|\n|-|\n", "- **c** _a_\n\n| b   |\n| --- |\n"),
        ("a.go", 'import (\n"os"\n"fmt"\n)\nvar a  int\n', 'import (\n\t"fmt"\n\t"os"\n)\n\nvar a int\n'),
    ],
)
def test_formatting(path, old, new):
    assert formatted(path, old, new) == new


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
        ("a.yml", "a:\n  b: 1\n  c: 2\n", "a:\n  b: 1\nc: 2\n"),
        ("a.py", "x = 'a b'\n", "x = 'a  b'\n"),
        ("a.py", 'x = """\na\n"""\n', 'x = """\nb\n"""\n'),
        ("a.py", "x = (a + b) * c\n", "x = a + b * c\n"),
        ("a.py", "f((a, b))\n", "f(a, b)\n"),
        ("a.py", "x = (1,)\n", "x = (1)\n"),
        ("a.py", "x = f\n", "x = f()\n"),
        ("a.py", "import os\nimport sys\n", "import os\n"),
        ("a.py", "a()\nb()\n", "b()\na()\n"),
        ("a.js", "x = a && b || c\n", "x = a && (b || c)\n"),
        ("a.js", "x = a ? b : c || d\n", "x = (a ? b : c) || d\n"),
        ("a.js", "case 'a':\n", "case a:\n"),
        ("a.js", "check()\n", "// check()\n"),
        ("a.sh", "echo '$A'\n", 'echo "$A"\n'),
    ],
)
def test_changes_that_are_not_formatting(path, old, new):
    assert formatted(path, old, new) == old


def test_only_the_formatting_is_taken_from_a_mixed_change():
    old = "import b\nimport a\nx='1'\nkept = 1\ny = 2\n"
    new = 'import a\nimport b\nx = "1"\nkept = 1\ny = 3\n'
    assert formatted("a.py", old, new) == new.replace("y = 3", "y = 2")


@pytest.mark.parametrize(
    ("old", "new", "is_taken"),
    [
        ('"a": "1"\n', '"a": "1",\n"my-lib": "^3.1"\n', True),
        (
            "[package]\n",
            '[package]\n\n[dependencies]\nmy_lib = { version = "1", features = ["derive"] }\n',
            True,
        ),
        ("dependencies = []\n", 'dependencies = [\n    "my-lib[cli]>=13.0",\n]\n', True),
        ('"my-lib": "1",\n"z": "1"\n', '"z": "1"\n', True),
        ('"a": "1"\n', '"a": "2",\n"my-lib": "^3.1"\n', False),
        ('dependencies = ["a"]\n', 'dependencies = ["a", "b", "my-lib"]\n', False),
        ('"a": "1"\n', '"a": "1",\n"my-lib-extra": "1"\n', False),
    ],
)
def test_a_package_manager_accounts_for_the_hunks_that_name_its_packages(old, new, is_taken):
    assert "".join(take_packages(["my-lib"], split_lines(old), split_lines(new))) == (
        new if is_taken else old
    )
