"""Prints the reference of commands. Usage: command_reference.py PROGRAM > docs/commands.md"""

import re
import subprocess
import sys

HEAD = """\
# Commands

`tools/command_reference.py` writes this page from each command's `--help`. Every command also takes
`--plugin FILE`, which loads more variants. `fringebench list` gives the kernels, with their
variants and parameters."""


def help_of(*words: str) -> str:
    return subprocess.check_output([*words, "--help"], text=True)


def reference(program: str) -> str:
    parts = [HEAD]
    if not (commands := help_of(program).partition("Subcommands:")[2]):
        sys.exit(f"{program} has a later CLI11's layout of --help; build it with Debian 12's")
    for name in re.findall(r"(?m)^  ([a-z-]+) ", commands):
        summary, _, usage = help_of(program, name).partition("\n")
        usage = re.sub(r"(?m)^  (-h,--help|--plugin) .*\n| +$", "", usage).strip()
        parts += [f"## {name}", f"{summary}.", f"```text\n{usage}\n```"]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(reference(sys.argv[1]))
