import subprocess
import sys

import pytest

from sess.base.frontmatter import YamlError, dump_frontmatter, find_frontmatter, load_frontmatter
from sess.base.markdown import blank_code, code_fences, fenced, without_code


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        ("a\n```sh\ncode\n```\nb", "a b"),
        ("a\r\n~~~\r\n```\r\n~~~\r\nb", "a b"),
        ("a\n````\n```\ncode\n```\n````\nb", "a b"),
        ("a\n```\n```sh\n    ```\n```\nb", "a b"),
        ("a\n1. ```sh\n   code\n   ```\nb", "a b"),
        ("a\n      ```\n      code\n      ```\nb", "a b"),
        ("```inline```\nb", "```inline``` b"),
        ("a\n```\nnever closed", "a"),
    ],
)
def test_fenced_code_is_blanked_line_for_line(text, prose):
    assert without_code(text).split() == prose.split()
    assert without_code(text).count("\n") == text.count("\n")


def test_an_unclosed_fence_is_reported_and_can_be_kept():
    lines = ["```", "a", "```", "  ~~~~", "b"]
    assert code_fences(lines) == [(0, 2, "```"), (3, None, "  ~~~~")]
    assert blank_code(lines, keep_unclosed=True) == ["", "", "", "  ~~~~", "b"]


def test_text_cannot_close_the_fence_around_it():
    assert without_code(fenced("```\nx\n`````") + "\nafter").split() == ["after"]


@pytest.mark.parametrize(
    ("raw", "block"),
    [
        ("---\r\na: 1\r\n---\r\nbody", "---\r\na: 1\r\n---\r\n"),
        ("# Title\n\n---\nsess: 1\n---\nbody", "---\nsess: 1\n---\n"),
        ("# Title\n\n---\nNote: prose\n---\n", None),
        ("---\nJust prose.\n---\n", None),
        ("```\n---\nsess: 1\n---\n```\n", None),
        ("---\na: 1\n", None),
    ],
)
def test_frontmatter_is_told_from_rules(raw, block):
    found = find_frontmatter(raw)
    assert (found and raw[found.start : found.end]) == block


def test_ids_that_look_like_numbers_survive_a_round_trip():
    values = {"session": "00123456", "head": "12e45678", "label": "no", "cards": ["BUG-012"]}
    assert load_frontmatter(find_frontmatter(dump_frontmatter(values))) == values


def test_broken_yaml_names_its_line():
    with pytest.raises(YamlError, match="not valid YAML") as caught:
        load_frontmatter(find_frontmatter("---\na: 1\ntitle: fix: it\n---\n"))
    assert caught.value.line == 2


def test_importing_it_loads_no_library():
    script = "import sys, sess.base.markdown; assert not {'yaml', 'markdown_it'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
