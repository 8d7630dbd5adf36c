import pytest

from sess.base.text import scrub


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("Mail a.b+c@mail.example.org.", "Mail (e-mail)."),
        ("发给li@example.cn看", "发给(e-mail)看"),
        ("See `/home/dev/app/a.py` and /Users/d.ev.", "See `~/app/a.py` and ~."),
        (r"C:\Users\dev\app, file:///home/dev/a and /mnt/c/Users/dev/b", r"~\app, file://~/a and ~/b"),
        ("/srv/people/dev/notes, not /srv/people/devices", "~/notes, not /srv/people/devices"),
    ],
)
def test_addresses_and_home_folders_are_removed(monkeypatch, text, scrubbed):
    monkeypatch.setenv("HOME", "/srv/people/dev")
    assert scrub(text) == scrubbed


def test_what_only_looks_like_them_stays():
    text = "git@github.com:o/r zod@3.2.1 icon@2x.png src/home/page.tsx https://example.org/home/start"
    assert scrub(text) == text
