import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sess.base.secrets import mask_secrets
from sess.base.text import clip, code, markdown, one_line, plain, unmarkdown

MARKUP = st.text(st.sampled_from("ab1 .)*_`[]<>!#\\&;~-+=|(\n\x1b"), max_size=30)
# Split so that this file holds nothing that a scanner would take for a credential.
RANDOM = "Zq7xK2mP9vL4" + "nR8tW3yB6cD1fG5hJ0sA"
SECRETS = [
    ("", "ghp_" + "a1B2" * 9),
    ("key ", "sk-ant-" + "api03-" + "x9" * 20),
    ("", "AKIA" + "A1B2C3D4E5F6G7H8"),
    ("", "xoxb-" + "1234567890-abcdef"),
    ("postgres://u:", "pw", "@h/db"),
    ("redis://:", "p@ss", "@cache:6379"),
    ("Authorization: Bearer ", "abc.def-123456789"),
    ("DB_PASSWORD=", "hunter2", " make"),
    ('"api_key": "', "correct horse", '"'),
    ("the password is ", "hunter2hunter2"),
    ("deploy --token ", "abcd1234efgh"),
    *(("", prefix + RANDOM) for prefix in ("gsk_", "dop_v1_", "hvs.", "GOCSPX-")),
    *(
        (name, RANDOM, " now")
        for name in (
            "OPENAI_KEY=",
            "my token ",
            "api key:\n",
            "authorization: token ",
            "Cookie: id=",
            "?sig=",
        )
    ),
    *((name, "Tr0ub4dor") for name in ("DB_PASS=", "sshpass -p ", "**Password:** ", "token:   ")),
    ("the token is `", "Tr0ub4dor", "`"),
    ("<password>", "Tr0ub4dor", "</password>"),
    ('{\\"password\\": \\"', "correct horse", '\\"}'),
    ("postgres://u:", "p/w", "@h/db"),
    ("", "-----BEGIN RSA PRIVATE " + "KEY-----\nMIIEowIBAAKCAQEA\n-----END RSA PRIVATE KEY-----", " ok"),
]


@pytest.mark.parametrize("parts", SECRETS)
def test_secrets_are_masked_once(parts):
    masked = parts[0] + "[redacted]" + "".join(parts[2:])
    assert mask_secrets("".join(parts)) == mask_secrets(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "9fceb02d0ae598e95dc970b74767f19372d61af8",
        "the token is expired",
        "token = read_token()",
        "API_KEY=$OPENAI_KEY",
        "max_tokens=4096",
        "the tests pass 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "sort key=created_at, then the key tests/fixtures/v1/2026-03-01",
        "token == other_value1",
        f"public key {RANDOM}",
        "xai-client-wrapper-for-version-2",
        "https://example.com:8080/a@b",
        "task-runner-with-a-very-long-name-2",
        "git@example.com:o/r.git",
    ],
)
def test_ordinary_text_is_not_masked(text):
    assert mask_secrets(text) == text


def test_a_secret_is_masked_before_it_is_clipped():
    assert "ghp_" not in one_line("use " + SECRETS[0][1], 16)


@given(st.text() | MARKUP)
def test_plain_text_has_no_control_characters(text):
    assert not any(ord(each) < 32 and each not in "\n\t" or 127 <= ord(each) < 160 for each in plain(text))  # noqa: RUF021


@given(MARKUP)
def test_markdown_renders_as_text_and_reads_back(text):
    tokens = MarkdownIt().parse(f"- {markdown(text)}")
    assert {each.type for token in tokens for each in token.children or ()} <= {"text", "code_inline"}
    assert {token.tag for token in tokens} <= {"ul", "li", "p", ""}
    assert unmarkdown(markdown(text)) == one_line(text)


@given(MARKUP.filter(lambda text: plain(text).strip()))
def test_code_is_one_span(text):
    (span,) = MarkdownIt().parseInline(code(text))[0].children
    assert span.type == "code_inline"


@given(st.text(), st.integers(1, 40))
def test_clip_keeps_to_its_limit(text, limit):
    assert len(clip(text, limit)) <= limit
