"""Print what it takes to build and run `sess`. With `--oldest`, pin each to its lower bound."""

import sys
import tomllib
from pathlib import Path

if __name__ == "__main__":
    config = tomllib.loads(Path("pyproject.toml").read_text())
    for requirement in config["build-system"]["requires"] + config["project"]["dependencies"]:
        print(requirement.replace(">=", "==") if "--oldest" in sys.argv else requirement)
