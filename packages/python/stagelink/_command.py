"""The `stagelink` command, which the wheel carries as a program."""

import os
import subprocess
import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("bin") / ("stagelink.exe" if os.name == "nt" else "stagelink")


def main() -> None:
    if os.name == "nt":
        # There `execv` returns to the shell before the program ends.
        sys.exit(subprocess.call([PROGRAM, *sys.argv[1:]]))
    os.execv(PROGRAM, ["stagelink", *sys.argv[1:]])
