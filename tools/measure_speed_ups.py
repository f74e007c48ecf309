#!/usr/bin/env python3
"""Measure the SOW's kernels and its whole job against another build of the program, in turns.

The targets are against commit 8bb8a02. Each time is the best of all rounds, because a shared
machine has slow spells. It takes about 20 minutes, 8 GB of memory and 7 GB of disk. Repeat it to go
on after an interruption. The exit status is 1 on a miss.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from targets import Judge

ROOT = Path(__file__).resolve().parent.parent
PARTS = ("snapshot", "sparse", "job", "correlator", "avx2")
# Of one point and one program: the kernel's time, and that with its preparation.
Times = dict[tuple[str, object], tuple[float, float]]


class Benchmark(Judge):
    def __init__(self, programs: dict[str, Path], out: Path, rounds: int) -> None:
        self.programs, self.out, self.rounds = programs, out, rounds
        out.mkdir(parents=True, exist_ok=True)
        for side, program in programs.items():
            if not (ceilings := out / f"machine-{side}.json").exists():
                ceilings.write_bytes(subprocess.check_output([program, "machine", "--json"]))

    def records(self, side: str, folder: Path, words: list[str]) -> list[Any]:
        words = ["run", *words, f"--out={folder}", f"--ceilings={self.out}/machine-{side}.json"]
        words += ["--counters=none", *(["--ignore-load"] if side == "new" else [])]
        subprocess.run([self.programs[side], *words], stdout=sys.stderr, check=True)
        return [json.loads(line) for line in (folder / "records.jsonl").read_text().splitlines()]

    def in_turns(self, name: str, kernel: str, axis: str, passes: int, **settings: object) -> Times:
        words = [
            kernel,
            f"--repetitions={passes}",
            *(f"--set={k}={v}" for k, v in settings.items()),
        ]
        found: dict[tuple[str, object], list[Any]] = defaultdict(list)
        for turn in range(self.rounds):
            for side in self.programs:
                for record in self.records(side, self.out / f"{name}-{side}-{turn}", words):
                    found[side, record["params"][axis]].append(record)
        best = {point: min(min(r["seconds"]) for r in own) for point, own in found.items()}
        return {
            point: (best[point], best[point] + min(r["prepare_seconds"] for r in own))
            for point, own in found.items()
        }

    def speed_up(self, what: str, base_s: float, new_s: float, least: float) -> None:
        self.judge(f"{what}: {base_s:.3g} s over {new_s:.3g} s", base_s / new_s, least)

    def snapshot(self) -> None:
        for kernel in ("gridding", "degridding"):
            times = self.in_turns(kernel, kernel, "threads", 3, stations=512, threads="1,2")
            for threads in (1, 2):
                base, new = times["base", threads], times["new", threads]
                self.speed_up(f"{kernel}, threads={threads}, prepared", base[1], new[1], 1.6)
                self.speed_up(f"{kernel}, threads={threads}, kernel", base[0], new[0], 1.2)

    def sparse(self) -> None:
        targets = {5: 1, 7: 1.4, 9: 1.4, 11: 1.4, 15: 1.4, 21: 1}
        supports = ",".join(map(str, targets))
        times = self.in_turns("sparse", "gridding", "support", 9, stations=128, support=supports)
        for support, least in targets.items():
            base, new = times["base", support], times["new", support]
            self.speed_up(f"gridding, 128 stations, support={support}", base[0], new[0], least)

    def correlator(self) -> None:
        settings = {"stations": 8, "bits": 2, "delays": "true", "precision": "f32"}
        times = self.in_turns("correlator", "correlator", "threads", 15, threads="1,2", **settings)
        for threads in (1, 2):
            base, new = times["base", threads], times["new", threads]
            self.speed_up(f"correlator, f32, threads={threads}", base[0], new[0], 1.8)

    def avx2(self) -> None:
        sizes: dict[str, dict[str, object]] = {
            "gridding": {"stations": 128},
            "degridding": {"stations": 128},
            "correlator": {"stations": 8, "bits": 2, "delays": "true"},
            "xengine": {},
            "psv": {},
        }
        for kernel, size in sizes.items():
            settings = size | {"isa": "avx2", "precision": "f32,f64"}
            times = self.in_turns(f"avx2-{kernel}", kernel, "precision", 9, **settings)
            for precision in ("f32", "f64"):
                base, new = times["base", precision], times["new", precision]
                self.speed_up(f"{kernel}, {precision}, isa=avx2", base[0], new[0], 1)

    def seconds_of(self, side: str, vis: Path, *words: object) -> float:
        """With the input in the page cache."""
        subprocess.run(["cat", vis], stdout=subprocess.DEVNULL, check=True)
        start = time.monotonic()
        subprocess.run([self.programs[side], *map(str, words), vis], stdout=sys.stderr, check=True)
        return time.monotonic() - start

    def job(self) -> None:
        data, image = self.out / "data", self.out / "image.bin"
        if not (data / "akern.h5").exists():
            command = ["generate", "snapshot", f"--out={data}"]
            subprocess.run([self.programs["new"], *command], stdout=sys.stderr, check=True)
        vis, packed = data / "vis.h5", data / "packed.h5"
        packing_s = self.seconds_of("new", vis, "convert", "--packed", "--out", packed)
        words = ["image", "--theta=0.08", "--lambda=300000", f"--wkern={data}/wkern.h5"]
        times: dict[tuple[str, Path], list[float]] = defaultdict(list)
        for side, file in [("base", vis), ("new", vis), ("new", packed)] * (self.rounds + 1):
            times[side, file].append(self.seconds_of(side, file, *words, "--image", image))
            image.unlink()
        base_s, groups_s, packed_s = (min(own) for own in times.values())
        for name, new_s, most in (("packed", packed_s, 0.4), ("the SOW's", groups_s, 0.8)):
            what = f"image, {name} file: {new_s:.3g} s over {base_s:.3g} s"
            self.judge(what, new_s / base_s, most=most)
        print(f"packing takes {packing_s:.3g} s, and saves {groups_s - packed_s:.3g} s a run")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", type=Path, help="the program to compare with")
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "fringebench")
    parser.add_argument("--out", type=Path, default=ROOT / "runs" / "speed-ups")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", choices=PARTS, action="append")
    options = parser.parse_args()
    programs = {"base": options.base, "new": options.program}
    benchmark = Benchmark(programs, options.out, options.rounds)
    for part in options.only or PARTS:
        getattr(benchmark, part)()
    return int(benchmark.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
