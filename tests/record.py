"""`python -m tests.record [CLIENT [SCENARIO...]]`: record the fixtures again from the real clients.

A client joins with a module in tests/recorders that defines:

    Rig                  its rig, built from a sandbox
    SCENARIOS            functions of (rig, sandbox) that return {fixture path: file that the client wrote}
    strip(record)        the record without the client's own prompt text
"""

import argparse
import json
import pkgutil
import re
from importlib import import_module

from tests import recorders
from tests.support.namespaces import isolate
from tests.support.sandbox import PROJECT, Sandbox

HOME = "/home/dev"


def _without_sandbox_paths(text, sandbox):
    for path in (sandbox.home, sandbox.root):
        dashed = re.sub(r"[^A-Za-z0-9]", "-", str(path))
        text = text.replace(str(path), HOME).replace(dashed, HOME.replace("/", "-"))
    return text


def _fixture_text(source, recorder, sandbox):
    records = (recorder.strip(json.loads(line)) for line in source.read_bytes().split(b"\n") if line)
    lines = (json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records)
    return _without_sandbox_paths("".join(lines), sandbox)


def record(recorder, scenario, sandbox):
    """Run one scenario, and return the text of each fixture by its path in the project."""
    rig = recorder.Rig(sandbox)
    try:
        return {
            name: _fixture_text(source, recorder, sandbox) for name, source in scenario(rig, sandbox).items()
        }
    finally:
        rig.close()


def _save(recorder, scenario):
    sandbox = Sandbox()
    try:
        for name, text in record(recorder, scenario, sandbox).items():
            (PROJECT / name).parent.mkdir(parents=True, exist_ok=True)
            (PROJECT / name).write_text(text)
            print(name)
    finally:
        sandbox.close()


def main():
    clients = [module.name for module in pkgutil.iter_modules(recorders.__path__)]
    parser = argparse.ArgumentParser(description="Record the fixtures again from the real clients.")
    parser.add_argument("client", nargs="?", choices=clients)
    parser.add_argument("scenarios", nargs="*")
    options = parser.parse_args()
    isolate()
    for client in [options.client] if options.client else clients:
        recorder = import_module(f"tests.recorders.{client}")
        scenarios = {scenario.__name__: scenario for scenario in recorder.SCENARIOS}
        if unknown := set(options.scenarios) - set(scenarios):
            parser.error(f"no scenario {', '.join(sorted(unknown))}; there are {', '.join(scenarios)}")
        for name in options.scenarios or scenarios:
            _save(recorder, scenarios[name])


if __name__ == "__main__":
    main()
