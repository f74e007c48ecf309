"""Runs clang-tidy on source files, a folder at a time.

Most of its time goes to library headers, so files with the same flags are checked as one
translation unit. A unit that fails is halved until the files at fault stand alone: a clash between
two files' private names then costs only time.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Flags = tuple[str, ...]


def touched_since(commit: str) -> set[Path]:
    """Find the files that differ from a commit, and those that include one of them."""

    def listed(*words: str) -> set[Path]:
        return set(map(Path, subprocess.check_output(["git", *words], text=True).splitlines()))

    touched = listed("diff", "--name-only", commit) | listed("ls-files", "-o", "--exclude-standard")
    sources = listed("ls-files", "-co", "--exclude-standard", "*.?pp", "*.cu", "*.cuh")
    if Path(".clang-tidy") in touched:
        return sources
    includes = {
        file: {
            Path(root, name)
            for name in re.findall(r'#include "(.+)"', file.read_text())
            for root in (".", "lib", "include")
        }
        for file in sources
        if file.exists()
    }
    while more := {file for file, used in includes.items() if used & touched} - touched:
        touched |= more
    return touched


def units_of(build: Path, files: list[Path]) -> list[tuple[Flags, list[Path]]]:
    """Group the files that the build compiles by their flags and their folder."""
    units: dict[tuple[Flags, Path], list[Path]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        if file in files:
            words = shlex.split(entry["command"])
            flags = tuple(words[1 : words.index("-o")])
            # Each plug-in defines the same entry point.
            home = file if file.parent.name == "plugins" else file.parent
            units.setdefault((flags, home), []).append(file)
    for file in sorted(set(files).difference(*units.values())):
        print(f"{file}: not checked, because the C++ compiler does not build it here")
    return sorted(((key[0], unit) for key, unit in units.items()), key=lambda u: -len(u[1]))


def findings(flags: Flags, files: list[Path], scratch: Path) -> str:
    # Kernels keep their registers in plain arrays.
    arrays = ",-modernize-avoid-c-arrays" if files[0].suffix == ".cu" else ""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=scratch) as unit:
        unit.writelines(f'#include "{file}"\n' for file in files)
        unit.flush()
        options = ["--quiet", "--config-file=.clang-tidy"]
        options.append(f"--checks=-bugprone-suspicious-include{arrays}")
        done = subprocess.run(
            ["clang-tidy", *options, unit.name, "--", *flags], capture_output=True, text=True
        )
    if done.returncode == 0:
        return ""
    if len(files) == 1:
        return f"{done.stdout}{done.stderr}{files[0]}: failed\n"
    half = len(files) // 2
    return findings(flags, files[:half], scratch) + findings(flags, files[half:], scratch)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--since", metavar="COMMIT", help="leave out what cannot have changed")
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    given = parser.parse_args()
    files = set(given.files) & touched_since(given.since) if given.since else given.files
    units = units_of(given.build, [file.absolute() for file in files])
    with ThreadPoolExecutor(given.jobs) as pool:
        found = "".join(pool.map(lambda unit: findings(unit[0], unit[1], given.build), units))
    print(f"{found}clang-tidy checked {len(units)} units")
    return 1 if found or not (units or given.since) else 0


if __name__ == "__main__":
    sys.exit(main())
