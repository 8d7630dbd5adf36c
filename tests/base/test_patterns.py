import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.base import patterns
from sess.base.sentences import find

SOURCES = [r"\b(?:fix|add)(?:ed)? (?P<what>\w+)(!)?", r"(?s)(?<=É).+?$", r"(?-i:I) (can|will)\b"]


@pytest.fixture(autouse=True)
def nothing_compiled_yet():
    patterns._fresh.clear()
    patterns._kept.cache_clear()


def fail(*_):
    raise AttributeError


@pytest.mark.parametrize("source", SOURCES)
def test_a_kept_pattern_equals_a_newly_compiled_one_and_is_not_compiled_again(source, monkeypatch):
    expected = re.compile(source, re.IGNORECASE)
    assert patterns.compiled(source, re.IGNORECASE) == expected
    patterns.keep_patterns()
    with monkeypatch.context() as patch:
        patch.setattr(patterns, "_translate", fail)
        patch.setattr(re, "compile", fail)
        kept = patterns.compiled(source, re.IGNORECASE)
    assert (kept, kept.groups, kept.groupindex) == (expected, expected.groups, expected.groupindex)


def test_a_python_with_other_internals_compiles_as_usual(monkeypatch):
    monkeypatch.setattr(patterns, "_translate", fail)
    assert patterns.compiled(SOURCES[0], re.IGNORECASE).match("Fixed it")["what"] == "it"


WORDS = ["fix", "Fixed", "add", "it", "I", "i", "can", "will", "É", "don’t", "?", "!", "\n", " ", " "]
PIECES = st.recursive(
    st.sampled_from([*map(re.escape, WORDS), r"\b", r"\w+", ".", "[?!]", "[^i]", "^", "$"]),
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=3).map("".join),
        st.lists(inner, min_size=2, max_size=3).map(lambda each: f"(?:{'|'.join(each)})"),
        st.builds(
            str.format, st.sampled_from(["(?:{})?", "({}){{1,2}}", "(?!{})", "(?={})", "(?-i:{})"]), inner
        ),
    ),
    max_leaves=6,
)


@given(PIECES, st.lists(st.sampled_from(WORDS), max_size=8).map("".join))
def test_looking_for_cues_first_never_changes_what_is_found(source, text):
    assert repr(find(source, text)) == repr(re.search(source, text, re.IGNORECASE))


def test_cues_are_the_rarest_words_that_every_match_holds():
    assert patterns.cues(r"\b(?:I|we) (?:have )?(?:Decided|opted)(?: against)?") == ("decided", "opted")
    assert patterns.cues(r"fixed|\d+") == ("",)
