#!/usr/bin/env python3
"""Run a folder of sweeps into one study folder, and write its report.

Repeat the command to go on after an interruption. A sweep that fails does not stop the others; the
exit status is then 1.
"""

import argparse
import fnmatch
import json
import os
import re
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NEEDS_DATA = "# Run with --data"
NEEDS_COUNTERS = re.compile(r"^# Run with .*(--counters [a-z,]*[a-z])", re.MULTILINE)
NOT_RUN = "not-run.txt"  # The report lists its lines.


class Study:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.out: Path = arguments.out
        self.not_run: list[str] = []
        self.has_failed = False

    def _words(self, *words: object) -> list[str]:
        plugins = [f"--plugin={path}" for path in self.arguments.plugin]
        return [str(word) for word in (self.arguments.program, *plugins, *words)]

    def output_of(self, *words: object) -> str:
        return subprocess.check_output(self._words(*words), text=True)

    def call(self, name: str, *words: object) -> bool:
        """Run the program, and say whether it got to its end."""
        print(f"== {name}", flush=True)
        start = time.monotonic()
        done = subprocess.run(
            self._words(*words), stderr=subprocess.PIPE, text=True, errors="replace", check=False
        )
        print(done.stderr, end="", file=sys.stderr, flush=True)
        print(f"== {name} took {time.monotonic() - start:.0f} s", flush=True)
        self.has_failed |= done.returncode != 0
        if done.returncode not in (0, 1):
            cause = done.stderr.strip().rpartition("\n")[2].removeprefix("fringebench: ")
            self.not_run.append(f"{name} stopped: {cause or f'status {done.returncode}'}")
        return done.returncode in (0, 1)

    def ceilings(self) -> Path:
        path = self.out / "machine.json"
        if not path.exists():
            print("== ceilings", flush=True)
            unfinished = path.with_suffix(".part")
            unfinished.write_text(self.output_of("machine", "--json", "--disk", self.out))
            unfinished.replace(path)
        return path

    def has_data(self) -> bool:
        data = self.out / "data"
        if (data / "akern.h5").exists():  # The last file that is written.
            return True
        words: list[object] = ["generate", "snapshot", "--out", data]
        for name in ("stations", "layout"):
            if (value := getattr(self.arguments, name)) is not None:
                words += [f"--{name}", value]
        return self.call("data", *words)

    def measure(self, name: str, *words: object) -> None:
        if any(fnmatch.fnmatch(name, pattern) for pattern in self.arguments.skip):
            self.not_run.append(f"{name} was left out on request")
            return
        if "--data" in words and not self.has_data():
            self.not_run.append(f"{name} was left out, because its data are missing")
            return
        shared = ("--ceilings", self.ceilings(), "--out", self.out / name)
        self.call(name, *words, *shared, *self.arguments.options)

    def sweep(self, path: Path) -> str:
        """Measure a sweep file, and return its kernel."""
        text = path.read_text("utf-8-sig", errors="replace")
        data = ["--data", self.out / "data"] if NEEDS_DATA in text else []
        counters = NEEDS_COUNTERS.search(text)
        is_chosen = any(word.startswith("--counters") for word in self.arguments.options)
        sources = counters[1].split() if counters and not is_chosen else []
        self.measure(path.stem, "sweep", path, *data, *sources)
        try:
            return str(tomllib.loads(text).get("kernel"))
        except tomllib.TOMLDecodeError:
            return ""

    def added_variants(self, kernel: dict[str, Any]) -> list[str]:
        """Those that the plug-ins bring."""
        if not self.arguments.plugin:
            return []
        plain = json.loads(subprocess.check_output([self.arguments.program, "list", "--json"]))
        own = {(k["name"], v["name"]) for k in plain["kernels"] for v in k["variants"]}
        return [v["name"] for v in kernel["variants"] if (kernel["name"], v["name"]) not in own]

    def run(self, sweeps: list[Path]) -> None:
        self.out.mkdir(parents=True, exist_ok=True)
        covered = {self.sweep(path) for path in sweeps}
        for kernel in json.loads(self.output_of("list", "--json"))["kernels"]:
            name = kernel["name"]
            if added := self.added_variants(kernel):
                variants = ",".join(dict.fromkeys(["reference", "default", *added]))
                self.measure(f"{name}-plugins", "run", name, f"--variant={variants}")
            elif name not in covered:
                default = next(v for v in kernel["variants"] if v["name"] == kernel["default"])
                choice = ("--variant=reference,default", "--set=threads=1,all")
                precision = f"--set=precision={default['precisions'][0]}"
                self.measure(name, "run", name, *choice, precision)
        (self.out / NOT_RUN).write_text("".join(f"{line}\n" for line in self.not_run))
        report = self._words("report", self.out, "--out", self.out / "report")
        self.has_failed |= subprocess.run(report, check=False).returncode != 0


def main(given: list[str]) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Options after -- go to every sweep."
    )
    parser.add_argument("sweeps", type=Path, help="a folder of sweep files")
    parser.add_argument("--out", type=Path, required=True, help="the study folder")
    parser.add_argument("--stations", type=int, help="of the snapshot (default: all)")
    parser.add_argument("--layout", type=Path, help="of the snapshot (default: synthetic)")
    parser.add_argument(
        "--skip", action="append", default=[], metavar="PATTERN", help="sweeps to leave out"
    )
    parser.add_argument("--plugin", action="append", default=[], help="a library to load")
    program = os.environ.get("FRINGEBENCH_PROGRAM", ROOT / "build/bin/fringebench")
    parser.add_argument("--program", type=Path, default=program)
    words = [*given, "--"]
    arguments = parser.parse_args(words[: words.index("--")])
    arguments.options = words[words.index("--") + 1 : -1]
    if not (sweeps := sorted(arguments.sweeps.glob("*.toml"))):
        parser.error(f"{arguments.sweeps} holds no sweep files")
    study = Study(arguments)
    try:
        study.run(sweeps)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"study.py: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("study.py: interrupted; repeat the command to go on", file=sys.stderr)
        return 130
    for line in study.not_run:
        print(line, file=sys.stderr)
    return int(study.has_failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
