#!/usr/bin/env python3
"""Check the time budget: planted causes must be named, and removing a cause must save its share.

It needs the plug-ins of `make test`, two free cores and about six minutes. The exit status is 1
on a miss.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SIZES = {
    "gridding": "stations=32",
    "xengine": "streams=128 channels=256 spectra=16",
    "psv": "rows=50000 sources=4",
}
LIMITERS = {
    "scalar": {"scalar"},
    "shuffled": {"L2", "L3", "memory"},
    "branches": {"branches"},
    "pages": {"system"},
    "lock": {"waiting"},
    "idle": {"imbalance"},
}
# A kernel, a variant with its settings, and the same without the cause of its first advice.
# A point that begins with a file is that source, compiled for this processor.
EXPERIMENTS = [
    ("gridding", "as-stored", "as-stored oversampling=1"),
    ("degridding", "reference", "reference oversampling=1"),
    ("gridding", "atomics threads=2", "private-grids threads=2"),
    ("xengine", "blocked precision=f32", "kernels/xengine/blocked.cpp precision=f32"),
    ("gridding", "reference oversampling=1", "kernels/gridding/reference.cpp oversampling=1"),
]
MOST_POINTS = 15


class Checks:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.build, self.scratch = build, scratch
        self.program = build / "bin/fringebench"
        self.ceilings = scratch / "machine.json"
        words = ["machine", "--json", "--disk", str(scratch)]
        self.ceilings.write_bytes(subprocess.check_output([self.program, *words]))

    def native(self, source: Path) -> Path:
        plugin = self.scratch / f"{source.stem}.so"
        text = re.sub(r'\.name = "[a-z-]+"', '.name = "native"', source.read_text())
        words = "g++ -std=c++20 -O3 -march=native -mprefer-vector-width=512 -fopenmp -shared -fPIC"
        words += " -I. -Ilib -Iinclude -x c++ - -o"
        subprocess.run([*words.split(), plugin], input=text, text=True, cwd=ROOT, check=True)
        return plugin

    def explain(self, kernel: str, point: str, *options: str) -> list[Any]:
        variants, *settings = point.split()
        if variants.endswith(".cpp"):
            variants, options = "native", (f"--plugin={self.native(ROOT / variants)}",)
        out = Path(tempfile.mkdtemp(dir=self.scratch))
        words = [kernel, f"--variant={variants}", *(f"--set={text}" for text in settings), *options]
        words += [f"--ceilings={self.ceilings}", f"--out={out}"]
        subprocess.run([self.program, "run", *words], stdout=sys.stderr, check=True)
        records = json.loads(subprocess.check_output([self.program, "explain", "--json", out]))
        return [record["explanation"] for record in records["records"]]

    def planted(self, runs: int, options: list[str]) -> list[dict[str, Any]]:
        variants = ",".join(f"planted-{cause}" for cause in LIMITERS)
        options = [f"--plugin={self.build / 'plugins/libplanted.so'}", *options]
        rows = []
        for kernel, size in SIZES.items():
            found = [
                self.explain(kernel, f"{variants} {size} threads=2", *options) for _ in range(runs)
            ]
            for (cause, kinds), own in zip(LIMITERS.items(), zip(*found, strict=True), strict=True):
                named = [explanation["limiter"]["kind"] for explanation in own]
                is_met = sum(kind in kinds for kind in named) >= 0.9 * runs
                rows.append({"kernel": kernel, "cause": cause, "limiters": named, "met": is_met})
        return rows

    def experiment(self, kernel: str, point: str, changed: str) -> dict[str, Any]:
        (before,), (after,) = self.explain(kernel, point), self.explain(kernel, changed)
        advice = before["advice"][0]
        part = next(part for part in before["budget"] if part["part"] in advice)
        saved = 1 - after["seconds"]["value"] / before["seconds"]["value"]
        row = {"kernel": kernel, "point": point, "changed": changed, "advice": advice}
        is_met = 100 * abs(saved - part["share"]) <= MOST_POINTS
        return row | {"share": part["share"], "saved": saved, "met": is_met}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--runs", type=int, default=10, help="of each planted cause")
    parser.add_argument("options", nargs="*", help="after --, for the runs of planted causes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        checks = Checks(options.build, Path(scratch))
        rows = checks.planted(options.runs, options.options) if options.runs else []
        rows += [checks.experiment(*experiment) for experiment in EXPERIMENTS]
    print("\n".join(map(json.dumps, rows)))
    return int(not all(row["met"] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
