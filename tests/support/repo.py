"""Building real git histories."""

from pathlib import Path


class Repo:
    def __init__(self, sandbox, path):
        self.sandbox, self.path = sandbox, Path(path)

    def __truediv__(self, name):
        return self.path / name

    def git(self, *arguments, check=True, **options):
        result = self.sandbox.run("git", *arguments, cwd=self.path, **options)
        assert result.code == 0 or not check, result.err
        return result.out.rstrip("\n")

    def sess(self, *arguments, **options):
        return self.sandbox.sess(*arguments, **{"cwd": self.path, **options})

    def init(self):
        self.git("init", "-q")
        for sample in self.path.glob(".git/hooks/*.sample"):  # They would be most of what a copy copies.
            sample.unlink()

    def write(self, name, content):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self / name).read_bytes().decode()

    def commit(self, message, files=None, date=None):
        """Commit `files` (None deletes one), or else everything. Dated long ago unless `date` says when."""
        for name, content in (files or {}).items():
            if content is None:
                (self / name).unlink()
            else:
                self.write(name, content)
        self.git("add", "-A", "--", *(f":(literal){name}" for name in files or ()))
        stamp = f"@{int(date or self.sandbox.next_commit_time())} +0000"
        self.git(
            "commit",
            "-q",
            "--allow-empty",
            "-m",
            message,
            env={"GIT_AUTHOR_DATE": stamp, "GIT_COMMITTER_DATE": stamp},
        )
        return self.head()

    def head(self, ref="HEAD"):
        return self.git("rev-parse", ref)

    def committed_paths(self, ref="HEAD"):
        return sorted(
            filter(None, self.git("show", "--format=", "--name-only", "--no-renames", "-z", ref).split("\0"))
        )

    def status(self):
        return self.git("status", "--porcelain", "-uall", env={"GIT_OPTIONAL_LOCKS": "0"}).splitlines()

    def hook(self, name, script):
        self.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def add_remote(self, name="origin"):
        """A real bare remote that has the current branch."""
        remote = Repo(self.sandbox, self.path.with_name(f"{self.path.name}-{name}.git"))
        self.git("init", "-q", "--bare", remote.path)
        self.git("remote", "add", name, remote.path)
        self.git("push", "-q", "-u", name, "HEAD")
        return remote

    def clone(self, name):
        self.git("clone", "-q", self.path, self.sandbox.home / name)
        return Repo(self.sandbox, self.sandbox.home / name)

    def worktree(self, branch):
        path = self.path.with_name(f"{self.path.name}-{branch.replace('/', '-')}")
        self.git("worktree", "add", "-q", "-b", branch, path)
        return Repo(self.sandbox, path)

    def snapshot(self):
        """Every byte of the worktree, HEAD, the refs and the index."""
        passed_over = {".sess", "objects", "logs", "hooks"}
        return {
            str(path.relative_to(self.path)): path.read_bytes()
            for path in self.path.rglob("*")
            if path.is_file() and not passed_over & set(path.relative_to(self.path).parts)
        }
