"""`stopwatch.py RESULT PROGRAM...`: run a program, and write what it cost to RESULT.

A child starts out with its parent's peak memory, so the parent has to be this small.
"""

import os
import sys
import time

if __name__ == "__main__":
    result, *program = sys.argv[1:]
    started = time.perf_counter()
    _, status, used = os.wait4(os.posix_spawn(program[0], program, os.environ), 0)
    wall = time.perf_counter() - started
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(result, "w") as file:
        file.write(f"{wall} {used.ru_utime + used.ru_stime} {peak}")
    sys.exit(os.waitstatus_to_exitcode(status))
