#!/usr/bin/env python3
"""Measure the default wide-field imager against ducc, and against the project's other targets.

It needs ducc0 in the Python that plug-ins use, and takes about half an hour and 10 GB of memory.
Repeat it to go on after an interruption. The exit status is 1 on a miss.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from targets import Judge

ROOT = Path(__file__).resolve().parent.parent
# How many times as fast as ducc it must invert in float. Every other comparison needs 5.
INVERT_TARGETS = {"core": 10, "track": 8, "snapshot": 20}
DUCC_EPSILON = {"f32": 1e-4, "f64": 1e-8}
FURTHER: dict[str, dict[str, object]] = {
    "one-channel": {"workload": "track", "channels": 1, "times": 14_250},
    "wide-band": {"workload": "wide-band"},
    "wide-angle": {"workload": "wide-angle"},
}
PARTS = ("ducc", "scaling", "further", "full")


def total_s(record: Any) -> float:
    return float(record["prepare_seconds"] + statistics.median(record["seconds"]))


class Benchmark(Judge):
    def __init__(self, program: Path, out: Path, repetitions: int) -> None:
        self.program, self.out, self.repetitions = program, out, repetitions
        self.ceilings = out / "machine.json"
        out.mkdir(parents=True, exist_ok=True)
        if not self.ceilings.exists():
            machine = subprocess.check_output([program, "machine", "--json", "--disk", out])
            self.ceilings.write_bytes(machine)

    def run(self, name: str, kernel: str, variant: str, **settings: object) -> list[Any]:
        folder = self.out / name
        words = ["run", kernel, "--variant", variant, "--out", folder, "--ceilings", self.ceilings]
        words += [f"--set={key}={value}" for key, value in settings.items()]
        words += ["--counters=none", "--plugin=ducc"] if variant == "ducc" else ["--counters=none"]
        # A pass of ducc takes seconds, and varies far less than the margin of any target.
        words += [f"--repetitions={1 if variant == 'ducc' else self.repetitions}"]
        subprocess.run([self.program, *map(str, words)], stdout=sys.stderr, check=False)
        lines = (folder / "records.jsonl").read_text().splitlines()
        records = [json.loads(line) for line in lines]
        for record in records:
            if record["status"] != "ok" or record["disturbed"]:
                sys.exit(f"{folder}: {record['reason'] or 'disturbed; remove it, and repeat'}")
        return records

    def against_ducc(self, name: str, least: float, **settings: object) -> None:
        """Ask the default for the error that ducc really has."""
        own = DUCC_EPSILON[str(settings["precision"])]
        loose = {"epsilon": 100 * own, "own_epsilon": own}
        (ducc,) = self.run(f"{name}-ducc", "wide-field", "ducc", **loose, **settings)
        (ours,) = self.run(name, "wide-field", "default", epsilon=ducc["error"], **settings)
        times = f"{total_s(ducc):.3g} s at {ducc['error']:.1e}"
        times += f" over {total_s(ours):.3g} s at {ours['error']:.1e}"
        self.judge(f"{name}: ducc's {times}", total_s(ducc) / total_s(ours), least)

    def ducc(self) -> None:
        for precision in DUCC_EPSILON:
            for direction in ("invert", "predict"):
                for workload, target in INVERT_TARGETS.items():
                    least = target if (precision, direction) == ("f32", "invert") else 5
                    shared = {"workload": workload, "direction": direction, "precision": precision}
                    self.against_ducc("-".join(shared.values()), least, **shared)

    def scaling(self) -> None:
        listing = json.loads(subprocess.check_output([self.program, "list", "--json"]))
        for workload in INVERT_TARGETS:
            shared = {"workload": workload, "precision": "f32", "epsilon": 5e-6}
            name = f"{workload}-threads"
            one, two = self.run(name, "wide-field", "default", threads="1,2", **shared)
            self.judge(f"{workload}: two threads over one", total_s(one) / total_s(two), 1.7)
            if "avx512" in listing["isas"]:
                name = f"{workload}-isa"
                wide, half = self.run(name, "wide-field", "default", isa="avx512,avx2", **shared)
                self.judge(f"{workload}: AVX2 over AVX-512", total_s(wide) / total_s(half), 0.5)

    def further(self) -> None:
        for name, settings in FURTHER.items():
            self.against_ducc(name, 5, precision="f32", **settings)

    def full(self) -> None:
        shared = {"stations": 512, "precision": "f32", "theta": 0.08, "lambda": 300_000}
        (ours,) = self.run("full", "wide-field", "default", epsilon=1e-5, **shared)
        self.judge("full snapshot: peak memory in GB", ours["peak_bytes"] / 1e9, most=5)
        steps = [self.run(f"full-{k}", k, "default", **shared)[0] for k in ("gridding", "fft")]
        theirs = total_s(steps[0]) + statistics.median(steps[1]["seconds"])
        times = f"{theirs:.3g} s over {total_s(ours):.3g} s"
        self.judge(f"full snapshot: gridding and FFT's {times}", theirs / total_s(ours), 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "fringebench")
    parser.add_argument("--out", type=Path, default=ROOT / "runs" / "wide-field-targets")
    parser.add_argument("--repetitions", type=int, default=6)
    parser.add_argument("--only", choices=PARTS, action="append")
    options = parser.parse_args()
    benchmark = Benchmark(options.program, options.out, options.repetitions)
    for part in options.only or PARTS:
        getattr(benchmark, part)()
    return int(benchmark.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
