#!/usr/bin/env python3
"""Find how many sources make degridding cheaper than the direct sum, and the error of each.

It needs NumPy and h5py. The times are kernel times from `run`, in double on one thread. The errors
are those of `degrid` and `predict` against a sum in NumPy, for sources on pixel centres, which is
the best case for a grid.
"""

import argparse
import importlib
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

np = importlib.import_module("numpy")
h5py = importlib.import_module("h5py")

ROOT = Path(__file__).resolve().parent.parent
THETA, LAMBDA, SIDE = 0.08, 16000, 1280
STATIONS, RADIUS_M = 48, 4000
CHANNELS = 64
SOURCES = (1, 10, 100, 1000, 10000)
SAMPLED_BASELINES = 12


class Study:
    def __init__(self, program: Path, home: Path, ceilings: Path | None) -> None:
        self.program, self.home, self.ceilings = program, home, ceilings
        self.random = np.random.default_rng(1)
        radius_m = RADIUS_M * self.random.random(STATIONS) ** 2
        places = radius_m * np.exp(2j * np.pi * self.random.random(STATIONS))
        (home / "layout.csv").write_text("".join(f"{p.real},{p.imag},0\n" for p in places))
        self.call("generate", "snapshot", "--layout", home / "layout.csv", "--out", home)

    def call(self, *words: object) -> None:
        subprocess.run(list(map(str, (self.program, *words))), check=True, stdout=subprocess.PIPE)

    def records(self, kernel: str, *words: object) -> list[dict[str, Any]]:
        out = self.home / kernel
        borrowed = ["--ceilings", self.ceilings] if self.ceilings else []
        self.call("run", kernel, *words, *borrowed, "--out", out)
        self.ceilings = out / "machine.json"
        return [json.loads(line) for line in (out / "records.jsonl").read_text().splitlines()]

    def errors(self, sources: int) -> list[float]:
        """Give the relative root-mean-square errors of the direct sum and of degridding."""
        home = self.home
        x, y = self.random.integers(SIDE // 4, 3 * SIDE // 4, (2, sources))
        east, north = ((pixel - SIDE // 2) * THETA / SIDE for pixel in (x, y))
        angles = np.column_stack([np.arcsin(east / np.sqrt(1 - north**2)), np.arcsin(north)])
        lines = "".join(f"s {ra:.17g} {dec:.17g} 1\n" for ra, dec in angles)
        (home / "sky.txt").write_text("#format: name ra_rad dec_rad i\n" + lines)
        image = np.zeros((SIDE, SIDE))
        np.add.at(image, (y, x), 1)
        np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(image))).tofile(home / "grid.bin")
        sky = ["--sky", home / "sky.txt", "--centre", "0,0"]
        self.call("predict", *sky, "--out", home / "direct.h5", home / "vis.h5")
        field = ["--theta", THETA, "--lambda", LAMBDA, "--wkern", home / "wkern.h5"]
        grid = ["--grid", home / "grid.bin"]
        self.call("degrid", *field, *grid, "--out", home / "degrid.h5", home / "vis.h5")
        directions = np.array([east, north, np.sqrt(1 - east**2 - north**2) - 1])
        return [error_of(home / name, directions) for name in ("direct.h5", "degrid.h5")]


def error_of(path: Path, directions: Any) -> float:
    wrong = total = 0.0
    with h5py.File(path) as file:
        groups = [group for first in file["vis"].values() for group in first.values()]
        for group in groups[:: len(groups) // SAMPLED_BASELINES]:
            turns = np.outer(group["frequency"][()] / 299792458, group["uvw"][0] @ directions)
            right = np.exp(-2j * np.pi * turns).sum(axis=1)
            wrong += np.sum(np.abs(group["vis"][0, :, 0] - right) ** 2)
            total += np.sum(np.abs(right) ** 2)
    return float(np.sqrt(wrong / total))


def compare(study: Study) -> None:
    data = ["--data", study.home, "--set", f"theta={THETA}", "--set", f"lambda={LAMBDA}"]
    (degridding,), (fft,) = study.records("degridding", *data), study.records("fft", *data)
    grid_s = min(degridding["seconds"]) + min(fft["seconds"])
    sizes = [f"rows={degridding['items'] // CHANNELS}", f"sources={','.join(map(str, SOURCES))}"]
    direct = study.records("psv", *(f"--set={size}" for size in (*sizes, f"channels={CHANNELS}")))
    direct_s = [min(record["seconds"]) for record in direct]
    print(f"{degridding['items']} visibilities, {SIDE} x {SIDE} pixels")
    print("sources  direct sum     error  FFT and degridding     error")
    for sources, seconds in zip(SOURCES, direct_s, strict=True):
        errors = study.errors(sources)
        print(f"{sources:7} {seconds:9.4f} s {errors[0]:9.1e} {grid_s:17.4f} s {errors[1]:9.1e}")
    if min(direct_s) < grid_s < max(direct_s):
        print(f"They cost the same at about {np.interp(grid_s, direct_s, SOURCES):.0f} sources.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/fringebench")
    parser.add_argument("--ceilings", type=Path, help="a machine.json, to save measuring them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        compare(Study(options.program, Path(home), options.ceilings))


if __name__ == "__main__":
    main()
