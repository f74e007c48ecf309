#!/usr/bin/env python3
"""Print the table of Michel et al. (2024): how clustering shrinks a DiFX graph and its planning.

The graph needs the parameters NUM_ANT and NUM_FFTS. All costs are stand-ins under which the GPU
takes every cluster. With one core and one GPU, the number of tasks does not depend on them.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from tabulate import tabulate

ROOT = Path(__file__).resolve().parent.parent
MACHINE = """
cpu_ns = {"*" = 1000}
gpu_ns = {"*" = 1}
token_bytes = {"*" = 8}
host_link = {latency_ns = 0, bytes_per_second = 1e18}
"""
GPU_AWARE = "GPU-aware"
METHODS = {
    "Unclustered, 1 core": ["--no-clusters"],
    "Unclustered, 8 cores": ["--no-clusters", "--cores=8"],
    "SCAPE, 1 core": [],
    "SCAPE, 8 cores": ["--cores=8"],
    GPU_AWARE: ["--gpus=1"],
}
# Actors and planning time over those of GPU-aware clustering, in the order of METHODS.
PUBLISHED = [(93.67, 58088), (93.67, 230509), (2.55, 13.83), (5.64, 38.00)]

Cost = tuple[int, float]


def cost_of(command: list[str], rounds: int) -> Cost:
    """The tasks, and the median of the seconds that planning took."""
    seconds = []
    for _ in range(rounds):
        done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if done.returncode != 0:
            sys.exit(done.returncode)
        answer = json.loads(done.stdout)
        seconds.append(answer["planning_seconds"])
    return answer["clustered_firings"], statistics.median(seconds)


def factors(sweep: list[dict[str, Cost]]) -> list[list[str]]:
    rows = [["Over GPU-aware", "Actors", "Published", "Planning time", "Published"]]
    for method, published in zip(METHODS, PUBLISHED, strict=False):
        rows.append([method])
        for part in 0, 1:
            mean = statistics.mean(each[method][part] / each[GPU_AWARE][part] for each in sweep)
            rows[-1] += [f"{mean:.2f}", str(published[part])]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graph", type=Path, help="default: the correlator, with a tile a block")
    parser.add_argument("--antennas", type=int, nargs="+", default=[4, 8, 16])
    parser.add_argument("--ffts", type=int, nargs="+", default=[32, 128, 512])
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 100), metavar="N")
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/fringebench")
    given = parser.parse_args()
    own = [ROOT / "lib/dataflow/graphs/correlator.pi", "--set=TILE_ANT=1", "--set=TILE_FFTS=1"]
    rows, sweep = [["Antennas x FFTs", *METHODS]], []
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as machine:
        print(MACHINE, file=machine, flush=True)
        words = [given.program, "plan", *([given.graph] if given.graph else own)]
        command = [*map(str, words), "--json", "--machine", machine.name]
        for antennas, ffts in product(given.antennas, given.ffts):
            sizes = [f"--set=NUM_ANT={antennas}", f"--set=NUM_FFTS={ffts}"]
            costs = {m: cost_of(command + sizes + how, given.rounds) for m, how in METHODS.items()}
            sweep.append(costs)
            cells = [f"{tasks} in {1e3 * seconds:.2f} ms" for tasks, seconds in costs.values()]
            rows.append([f"{antennas} x {ffts}", *cells])
    for table in rows, factors(sweep):
        print(tabulate(table, "firstrow", "github", disable_numparse=True), end="\n\n")


if __name__ == "__main__":
    main()
