"""Where the program hands a command over, with the options that it has parsed."""

import importlib
import sys
import traceback
from pathlib import Path

from analysis.fields import InputError
from analysis.text import printable


class Options:
    """Each word is NAME=VALUE, with the name that the command's file in cli/ declares."""

    def __init__(self, words: tuple[str, ...]) -> None:
        self._pairs = [word.partition("=") for word in words]

    def texts(self, name: str) -> list[str]:
        return [value for key, _, value in self._pairs if key == name]

    def paths(self, name: str) -> list[Path]:
        return [Path(text) for text in self.texts(name)]

    def __getitem__(self, name: str) -> str:
        """Give nothing for an option or a flag that is absent."""
        return "".join(self.texts(name))


def main(module: str, *words: str) -> int:
    """Call the module's main(), and give the exit status."""
    try:
        return int(importlib.import_module(module).main(Options(words)))
    except (InputError, OSError) as error:
        print(f"fringebench: {error}", file=sys.stderr)
        return 2
    except Exception as error:  # Python would exit with 1, which means that a check failed.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = printable(f"{type(error).__name__}: {error}")
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        print(f"fringebench: internal error at {place}: {cause}; please report it", file=sys.stderr)
        return 2
