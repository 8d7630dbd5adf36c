import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sess.base.markdown import without_escapes
from sess.base.text import clip, code, markdown, one_line, plain

MARKUP = st.text(st.sampled_from("ab1 .)*_`[]<>!#\\&;~-+=|(\n\x1b"), max_size=30)


def test_a_secret_is_masked_before_it_is_clipped():
    assert "ghp_" not in one_line("use ghp_" + "a1B2" * 9, 16)


@given(st.text() | MARKUP)
def test_plain_text_has_no_control_characters(text):
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", plain(text))


@given(MARKUP)
def test_markdown_renders_as_text_and_reads_back(text):
    tokens = MarkdownIt().parse(f"- {markdown(text)}")
    assert {child.type for token in tokens for child in token.children or ()} <= {"text", "code_inline"}
    assert {token.tag for token in tokens} <= {"ul", "li", "p", ""}
    assert without_escapes(markdown(text)) == one_line(text)


@given(MARKUP.filter(lambda text: plain(text).strip()))
def test_code_is_one_span(text):
    (span,) = MarkdownIt().parseInline(code(text))[0].children
    assert span.type == "code_inline"


@given(st.text(), st.integers(1, 40))
def test_clip_keeps_to_its_limit(text, limit):
    assert len(clip(text, limit)) <= limit
