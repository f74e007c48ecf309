#!/usr/bin/env python3
"""Measure the full snapshot against the project's speed and memory targets.

It takes about ten minutes, 10 GB of memory and 8 GB of disk. The exit status is 1 on a miss.
"""

import argparse
import array
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from targets import Judge

ROOT = Path(__file__).resolve().parent.parent
SIDE = 24000
SOURCE_SPACING_PIXELS = 2618


class Benchmark(Judge):
    def __init__(self, program: Path, out: Path, layout: Path | None) -> None:
        self.program = program
        self.out = out
        self.layout: list[object] = ["--layout", layout] if layout else []

    def call(self, *arguments: object) -> tuple[float, float]:
        """Run the program, and return its wall time and its peak resident bytes."""
        start = time.monotonic()
        process = subprocess.Popen([self.program, *map(str, arguments)], stdout=sys.stderr)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"fringebench {arguments[0]} failed")
        return time.monotonic() - start, usage.ru_maxrss * 1024

    def data(self, stations: int) -> Path:
        folder = self.out / f"data-{stations}"
        if not (folder / "akern.h5").exists():
            self.call("generate", "snapshot", "--stations", stations, "--out", folder, *self.layout)
        return folder

    def records(self, name: str, *arguments: object) -> list[Any]:
        self.call(*arguments, "--out", self.out / name)
        lines = (self.out / name / "records.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]


def pick(records: list[Any], is_reference: bool, precision: str, threads: int) -> Any:
    return next(
        r
        for r in records
        if (r["variant"] == "reference") == is_reference
        and (r["params"]["precision"], r["params"]["threads"]) == (precision, threads)
    )


def percent_of_ceiling(record: Any) -> float:
    rate = record["executed_flops"] / min(record["seconds"])
    return float(100 * rate / record["ceiling_flops_per_second"])


def judge_kernel(benchmark: Benchmark) -> None:
    sweep = ROOT / "params/targets.toml"
    records = benchmark.records("kernel", "sweep", sweep, "--data", benchmark.data(512))
    for precision, least in (("f64", 50), ("f32", 45)):
        for threads in (1, 2):
            share = percent_of_ceiling(pick(records, False, precision, threads))
            benchmark.judge(f"% of the FMA ceiling, {precision}, threads={threads}", share, least)
        slow, fast = (
            min(pick(records, is_ref, precision, 1)["seconds"]) for is_ref in (True, False)
        )
        benchmark.judge(f"speed-up over reference, {precision}, threads=1", slow / fast, 4)
    small = benchmark.records("kernel-162", "run", "gridding", "--data", benchmark.data(162))[0]
    large_s, small_s = (
        r["prepare_seconds"] + min(r["seconds"]) for r in (pick(records, False, "f64", 1), small)
    )
    benchmark.judge("growth of the time from 162 to 512 stations", large_s / small_s, most=12)


def judge_degridding(benchmark: Benchmark) -> None:
    sweep = ROOT / "params/degridding.toml"
    records = benchmark.records("degridding", "sweep", sweep, "--data", benchmark.data(512))
    for threads in (1, 2):
        share = percent_of_ceiling(pick(records, False, "f64", threads))
        benchmark.judge(f"degridding, % of the FMA ceiling, f64, threads={threads}", share, 45)


def source_offset_pixels(image: Path) -> int:
    """Find the brightest pixel within 100 of each source, and return how far off the worst is."""
    reach, worst = 100, 0
    centres = [SIDE // 2 + step * SOURCE_SPACING_PIXELS for step in (-1, 0, 1)]
    with image.open("rb") as file:
        for y, x in ((y, x) for y in centres for x in centres):
            pixels = array.array("d")
            for row in range(y - reach, y + reach + 1):
                file.seek(8 * (row * SIDE + x - reach))
                pixels.fromfile(file, 2 * reach + 1)
            peak = divmod(pixels.index(max(pixels)), 2 * reach + 1)
            worst = max(worst, *(abs(index - reach) for index in peak))
    return worst


def judge_imaging(benchmark: Benchmark, rounds: int) -> None:
    data = benchmark.data(512)
    grid, image = benchmark.out / "grid.bin", benchmark.out / "image.bin"

    def run(*options: object) -> tuple[float, float]:
        """Start every run alike: no old output, and the input in the page cache."""
        grid.unlink(missing_ok=True)
        image.unlink(missing_ok=True)
        with (data / "vis.h5").open("rb") as file:
            while file.read(1 << 24):
                pass
        common = ("--theta=0.08", "--lambda=300000", "--wkern", data / "wkern.h5", "--grid", grid)
        return benchmark.call("image", *common, *options, data / "vis.h5")

    benchmark.judge("GB at the peak of image --grid", run()[1] / 1e9, most=2.5)
    plain, tuned = [], []
    for _ in range(rounds):
        plain.append(run("--image", image, "--variant", "reference", "--fft", "dense"))
        tuned.append(run("--image", image))
    slow, fast = min(plain)[0], min(tuned)[0]
    benchmark.judge(
        "GB at the peak of image --grid --image", max(b for _, b in tuned) / 1e9, most=6.5
    )
    benchmark.judge(f"speed-up of the whole run ({slow:.1f} s to {fast:.1f} s)", slow / fast, 3)
    benchmark.judge(
        "pixels from a source to its peak, worst of nine", source_offset_pixels(image), most=0
    )
    grid.unlink()
    image.unlink()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder for data and records")
    parser.add_argument("--layout", type=Path, help="512 stations (default: the synthetic array)")
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/fringebench")
    parser.add_argument(
        "--rounds", type=int, default=3, help="whole runs, of which the best counts"
    )
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.program, arguments.out, arguments.layout)
    judge_kernel(benchmark)
    judge_degridding(benchmark)
    judge_imaging(benchmark, max(1, arguments.rounds))
    return 1 if benchmark.misses else 0


if __name__ == "__main__":
    sys.exit(main())
