"""`python -m tests.fuzz [--seconds N] [TARGET...]`: run atheris on each target in turn, in the sandbox.

An input that fails is saved in build/fuzz/. Once it is fixed, add it to `test_finds.py`.
"""

import argparse
import json
import os
import random
import subprocess
import sys

import atheris

from tests.support.namespaces import isolate
from tests.support.sandbox import PROJECT, Sandbox

_FINDS = PROJECT / "build/fuzz"
_ODD_VALUES = (None, True, -1, 10**30, 1e308, float("nan"), "", "\0", "\ud800", "../x", [], [[]], {}, [{}])


def _changed(value, chance):
    """The same JSON with one node replaced."""
    if value and isinstance(value, dict | list) and chance.random() < 0.9:
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = _changed(value[key], chance)
        return value
    if isinstance(value, str) and chance.random() < 0.5:
        return os.fsdecode(atheris.Mutate(value.encode(errors="replace"), len(value) + 40))
    return json.loads(json.dumps(chance.choice(_ODD_VALUES)))


def _mutate(data, limit, seed):
    """Changing bytes seldom leaves JSON valid, so most changes to a line of JSON are to a value."""
    chance, lines = random.Random(seed), data.split(b"\n")
    index = chance.randrange(len(lines))
    if lines[index].startswith((b"{", b"[")) and chance.random() < 0.8:
        try:
            lines[index] = json.dumps(
                _changed(json.loads(lines[index]), chance), separators=(",", ":")
            ).encode()
            return b"\n".join(lines)[:limit]
        except (ValueError, RecursionError):
            pass
    return atheris.Mutate(data, limit)


def _fuzz(name, seconds, root):
    sandbox = Sandbox(root)
    os.environ.clear()
    os.environ.update(sandbox.env)
    with atheris.instrument_imports(include=["sess"], enable_loader_override=False):
        from tests.fuzz import seeds, targets

        repo, corpus = sandbox.repo(), sandbox.root / "corpus"
        for number, seed in enumerate(seeds.seeds(name)):
            targets.run(name, repo, seed)  # What it imports on first use is instrumented too.
            repo.write(corpus / str(number), seed)
    limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=1024"]
    atheris.Setup(
        [sys.argv[0], str(corpus), *limits, f"-artifact_prefix={_FINDS}/{name}-"],
        lambda data: targets.run(name, repo, data.decode(errors="surrogateescape")),
        custom_mutator=_mutate,
    )
    atheris.Fuzz()


def _passes(name, seconds):
    sandbox = Sandbox()  # libFuzzer ends its process without cleaning up.
    command = [sys.executable, "-m", "tests.fuzz", name, f"--seconds={seconds}", f"--root={sandbox.root}"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    sandbox.close()
    report = done.stdout.decode(errors="replace").splitlines()
    print(f"{name}:", "\n".join(report[-40 if done.returncode else -1 :]), flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--seconds", type=int, default=20, help="for each target")
    parser.add_argument("--root", help=argparse.SUPPRESS)
    options = parser.parse_args()
    isolate()
    if options.root:
        return _fuzz(options.targets[0], options.seconds, options.root)
    from tests.fuzz.targets import TARGETS

    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"{', '.join(sorted(unknown))}: the targets are {', '.join(TARGETS)}")
    _FINDS.mkdir(parents=True, exist_ok=True)
    results = [_passes(name, options.seconds) for name in options.targets or TARGETS]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
