#!/usr/bin/env python3
"""Measure the whole command `image` against WSClean, and its memory on a set ten times as long.

It needs python-casacore and wsclean, and about 11 GB of disk. The exit status is 1 on a miss.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from casacore import tables

ROOT = Path(__file__).resolve().parent.parent
HERTZ = 73e6 + 5e4 * np.arange(64)
TIMES = 900  # Of the VLA's 351 baselines, which makes 20.2 million values.
SIZE, SCALE = "4096", "7asec"


def write_set(path: Path, times: int) -> None:
    """Eight hours of noise on the VLA's A array, in tiles as CASA stores them."""
    with (ROOT / "layouts" / "vla-a.csv").open() as file:
        rows = list(csv.DictReader(line for line in file if not line.startswith("#")))
    east, north = (np.array([float(row[axis]) for row in rows]) for axis in ("east", "north"))
    latitude, dec = np.radians([34.08, 45])
    xyz = np.stack([-np.sin(latitude) * north, east, np.cos(latitude) * north], 1)
    shape = [len(HERTZ), 4]
    kinds = {"DATA": (0j, "complex"), "WEIGHT_SPECTRUM": (0.0, "float"), "FLAG": (False, "boolean")}
    columns = [
        tables.makearrcoldesc(name, zero, 2, shape, "TiledColumnStMan", name, valuetype=kind)
        for name, (zero, kind) in kinds.items()
    ]
    description = tables.maketabdesc(columns)
    tiles = {name: {"DEFAULTTILESHAPE": [4, len(HERTZ), 512]} for name in kinds}
    tables.default_ms(str(path), description, tables.makedminfo(description, tiles)).close()
    width, centre = np.full(len(HERTZ), 5e4), np.array([[1, dec]])
    site = 6371e3 * np.array([np.cos(latitude), 0, np.sin(latitude)])
    subtables: dict[str, dict[str, object]] = {
        "ANTENNA": {"POSITION": site + xyz, "DISH_DIAMETER": np.full(len(xyz), 25.0)},
        "SPECTRAL_WINDOW": {"CHAN_FREQ": [HERTZ], "CHAN_WIDTH": [width], "NUM_CHAN": [len(HERTZ)]},
        "POLARIZATION": {"CORR_TYPE": [[9, 10, 11, 12]], "NUM_CORR": [4]},
        "DATA_DESCRIPTION": {"SPECTRAL_WINDOW_ID": [0]},
        "FIELD": {"PHASE_DIR": [centre], "DELAY_DIR": [centre], "REFERENCE_DIR": [centre]},
        "OBSERVATION": {"TIME_RANGE": [[5e9, 5e9 + 3e4]]},
    }
    for name, cells in subtables.items():
        with tables.table(str(path / name), readonly=False, ack=False) as table:
            for column, values in cells.items():
                table.addrows(len(np.array(values)) - table.nrows())
                table.putcol(column, np.array(values))
    first, second = np.triu_indices(len(xyz), 1)
    x, y, z = (xyz[second] - xyz[first]).T
    rng = np.random.default_rng(1)
    noise = rng.standard_normal((len(x), *shape, 2), np.float32).view(np.complex64)[..., 0]
    each_time = {
        "ANTENNA1": first,
        "ANTENNA2": second,
        "DATA": noise,
        "WEIGHT_SPECTRUM": abs(noise),
    }
    each_time |= {"FLAG": rng.random(noise.shape) < 0.01, "WEIGHT": np.ones((len(x), 4))}
    with tables.table(str(path), readonly=False, ack=False) as table:
        for index, hour in enumerate(np.linspace(-4, 4, times)):
            sine, cosine = np.sin(hour * np.pi / 12), np.cos(hour * np.pi / 12)
            out = x * cosine - y * sine
            v, w = z * np.cos(dec) - out * np.sin(dec), out * np.cos(dec) + z * np.sin(dec)
            own = {
                "UVW": np.stack([x * sine + y * cosine, v, w], 1),
                "TIME": 0 * x + 5e9 + 3600 * hour,
            }
            table.addrows(len(x))
            for column, values in (each_time | own).items():
                table.putcol(column, values, index * len(x), len(x))


def measured(words: list[str], folder: Path) -> dict[str, float]:
    """The time, and the peak memory of the largest process."""
    start = time.monotonic()
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    child = subprocess.Popen(words, cwd=folder, env=environment, stdout=sys.stderr)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{words[0]} failed")
    return {"seconds": time.monotonic() - start, "peak_bytes": 1024 * usage.ru_maxrss}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "fringebench")
    parser.add_argument("--out", type=Path, default=ROOT / "runs" / "sky-image-targets")
    parser.add_argument("--threads", default=str(len(os.sched_getaffinity(0))))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    ours = [str(options.program.resolve()), "image", "--size", SIZE, "--scale", SCALE]
    ours += ["-N", options.threads, "--image", "sky.fits"]
    theirs = [
        "wsclean",
        "-size",
        SIZE,
        SIZE,
        "-scale",
        SCALE,
        "-j",
        options.threads,
        "-use-wgridder",
    ]
    record = {}
    for name, times in (("short", TIMES), ("long", 10 * TIMES)):
        path = (options.out / f"{name}.ms").resolve()
        if not path.exists():
            write_set(path, times)
            os.sync()
        for program, words in (("fringebench", ours), ("wsclean", theirs))[
            : 2 if name == "short" else 1
        ]:
            runs = [measured([*words, str(path)], options.out) for _ in range(3)]
            record[f"{program}-{name}"] = sorted(runs, key=lambda run: run["seconds"])[1]
    (options.out / "sky-image.json").write_text(json.dumps(record, indent=2) + "\n")
    short = record["fringebench-short"]
    speed_up = record["wsclean-short"]["seconds"] / short["seconds"]
    growth = record["fringebench-long"]["peak_bytes"] / short["peak_bytes"]
    print(f"WSClean's time over ours: {speed_up:.3g}, at least 4")
    print(f"Memory for ten times the length: {growth:.3g} times, at most 2")
    return int(speed_up < 4 or growth > 2)


if __name__ == "__main__":
    sys.exit(main())
