"""Sessions that ended some time ago."""

import os
import time

from tests.support.claude_log import ClaudeLog

HOUR, DAY = 3600, 24 * 3600


def past(repo, prompt, reply="Done.", *, ago=HOUR, name=None, **files):
    """Return a session of one turn that wrote `NAME.py` for each keyword. With no reply it was cut off."""
    log = ClaudeLog(repo, name=name)
    log.at = time.time() - ago
    log.prompt(prompt)
    for stem, content in files.items():
        log.write(f"{stem}.py", content)
        os.utime(repo / f"{stem}.py", (log.at, log.at))
    log.at += 1
    return log.reply(reply) if reply else log


def headless(log):
    """Return the session as if a script had started it."""
    log.path.write_text(log.path.read_text().replace('"cwd":', '"entrypoint":"sdk-cli","cwd":'))
    return log
