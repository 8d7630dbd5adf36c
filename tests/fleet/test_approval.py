"""Which commands may be approved although a part of them is masked."""

import pytest

from sess.base.secrets import MASK
from sess.base.text import safe
from sess.fleet.answering import may_mask_code

TOKEN = "ghp_" + "a1" * 18
KEY = "-----BEGIN PRIVATE KEY-----\nAAAABBBBCCCC\ntouch hidden\n-----END PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("command", "refused"),
    [
        (f"GH_TOKEN={TOKEN} gh pr list", False),
        ('API_TOKEN="hunter2hunter2" make deploy', False),
        ("psql postgres://app:s3cr3t!@localhost/shop \\\n  -c 'select 1'", False),
        ("grep -c [redacted] log.txt", False),
        ('eval token="x touch hidden"', True),
        ('eval token=" reboot"', True),
        ("ssh box password='x\ttouch hidden'", True),
        ('TOKEN="x$(touch hidden)" make', True),
        ('TOKEN="x`touch`" make', True),
        ("TOKEN=abcd|halt", True),
        ("TOKEN=abcd>notes.txt", True),
        ("rm token=abcd*", True),
        ("TOKEN=abcd\\ echo touch hidden", True),
        (f"echo {KEY}", True),
    ],
)
def test_a_mask_may_stand_only_for_one_plain_word(command, refused):
    assert MASK in safe(command)
    assert may_mask_code(safe(command), command) == refused


@pytest.mark.parametrize("on_screen", ["…make deploy", f"TOKEN={TOKEN} make deploy; halt", "make deploy"])
def test_a_screen_that_shows_more_or_less_proves_nothing(on_screen):
    assert may_mask_code(f"TOKEN={MASK} make deploy", on_screen)
