"""Finds and runs the program that belongs to this package."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn


class CommandError(ValueError):
    """The program refused its input. The message is its own."""


def prefix() -> Path:
    """A wheel holds an installation, and any other installation holds this package."""
    package = Path(__file__).absolute().parent
    own = package / "_install"
    return own if own.is_dir() else package.parents[3]


def include_dir() -> Path:
    """Give the folder of the headers that a plug-in in C++ includes."""
    return prefix() / "include"


def _environment() -> dict[str, str]:
    return {"FRINGEBENCH_PYTHON": sys.executable, **os.environ}


def output_of(*words: object) -> str:
    """A point that is wrong or fails is in the records, so status 1 is no error."""
    command = [str(word) for word in (prefix() / "bin/fringebench", *words)]
    done = subprocess.run(command, env=_environment(), capture_output=True, errors="replace")
    if done.returncode not in (0, 1) or not done.stdout:
        raise CommandError(done.stderr.strip().removeprefix("fringebench: "))
    sys.stderr.write(done.stderr)
    return done.stdout


def main() -> NoReturn:
    """The command `fringebench` of a wheel."""
    program = str(prefix() / "bin/fringebench")
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(program, [program, *sys.argv[1:]], _environment())
