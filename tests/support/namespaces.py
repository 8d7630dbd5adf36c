"""Private PID and network namespaces: nothing inside sees this machine's processes or network.

Run as a script, this is the namespace's first process.
"""

import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys

MARKER = "SESS_TEST_ISOLATED"
# The clients keep their sockets here, whatever TMPDIR says.
DAEMON_FOLDERS = [f"/tmp/{client}-daemon-{os.getuid()}" for client in ("cc", "codex")]
_UNSHARE = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
_SIOCSIFFLAGS, _UP_LOOPBACK_RUNNING = 0x8914, 0x49


def _unshare_command():
    for command in (_UNSHARE, [*_UNSHARE, "--user", "--map-root-user"]):
        try:
            if subprocess.run([*command, "true"], capture_output=True).returncode == 0:
                return command
        except FileNotFoundError:
            break
    return None


def isolate():
    """Start this Python program again inside the namespaces, where the system allows them."""
    if MARKER not in os.environ and (command := _unshare_command()):
        sys.stdout.flush()
        program = [sys.executable, "-I", __file__, sys.executable, *sys.orig_argv[1:]]
        os.execvpe(command[0], [*command, *program], {**os.environ, MARKER: "1"})


def _hide_daemon_sockets():
    for folder in DAEMON_FOLDERS:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=700", "tmpfs", folder], check=True)


def _run_as_init(command):
    _hide_daemon_sockets()
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _UP_LOOPBACK_RUNNING))
    child = os.spawnv(os.P_NOWAIT, command[0], command)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while True:  # Orphans come here, and must be reaped or they would look alive.
        pid, status = os.wait()
        if pid == child:
            return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_run_as_init(sys.argv[1:]))
