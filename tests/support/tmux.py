"""Panes on a sandbox's own tmux server."""

import sys

from tests.support.waiting import wait_for


class Tmux:
    """The sandbox's TMUX_TMPDIR makes this the default server for everything inside, and for nothing else."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.started = False

    def __call__(self, *arguments, stdin=None, check=True):
        result = self.sandbox.run("tmux", "-u", "-f", "/dev/null", *arguments, stdin=stdin)
        assert result.code == 0 or not check, result.err
        return result.out

    def open(self, *command, cwd=None, name=None, env=None, width=110, height=45):
        """A new tmux session that runs `command`, or a shell."""
        self.sandbox.require("tmux")
        self.started = True
        variables = [f"{key}={value}" for key, value in {**self.sandbox.env, **(env or {})}.items()]
        pane_id, pid = self(
            *("new-session", "-d", "-P", "-F", "#{pane_id} #{pane_pid}", "-x", width, "-y", height),
            *(("-s", name) if name else ()),
            *("-c", cwd or self.sandbox.home, "env", *variables),
            *(command or ("PS1=$ ", "bash", "--norc", "--noprofile")),
        ).split()
        return Pane(self, pane_id, int(pid))

    def stop(self):
        if self.started:
            self("kill-server", check=False)


class Pane:
    def __init__(self, tmux, pane_id, pid):
        self.tmux, self.id, self.pid = tmux, pane_id, pid

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags, "-t", self.id, check=False)

    def wait_for(self, text):
        wait_for(lambda: text in self.screen("-J"), repr(text), explain=self.screen)
        return self.screen("-J")

    def press(self, *keys):
        for key in keys:
            self.tmux("send-keys", "-t", self.id, key)

    def type(self, text):
        self.tmux("send-keys", "-t", self.id, "-l", "--", text)

    def paste(self, text):
        self.tmux("load-buffer", "-b", "test", "-", stdin=text)
        self.tmux("paste-buffer", "-p", "-d", "-b", "test", "-t", self.id)

    def resize(self, width, height):
        self.tmux("resize-window", "-t", self.id, "-x", width, "-y", height)

    def is_restored(self):
        """Whether the shell has its own screen back, with its cursor."""
        return self.tmux("display", "-p", "-t", self.id, "#{alternate_on}#{cursor_flag}").strip() == "01"

    def run(self, command):
        self.type(command)
        self.press("Enter")


def patched_sess(module, name, value):
    """The start of a command that runs `sess` with one name of a module set to `value`, such as a pause."""
    program = f"import sys, sess.cli.main, sess.{module} as m; m.{name}; m.{name} = {value}"
    return [sys.executable, "-c", f"{program}; sys.exit(sess.cli.main.main())"]
