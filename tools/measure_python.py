#!/usr/bin/env python3
"""Hold `fringebench.invert` against ducc's image, and against the harness's time.

Run it with a Python that has fringebench and ducc0. The exit status is 1 on a miss.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import fringebench
import numpy as np
from ducc0 import wgridder
from fringebench.variants import Array, Settings, Unsuited, WideFieldProblem, wide_field

EPSILON = 1e-4
MOST_RATIO = 1.1
CALLS = 7


def inputs_of(workload: str, home: Path) -> Any:
    """Have a variant save what the harness gives it."""

    @wide_field("keeper", "Saves its inputs")
    class Keeper:
        def prepare(self, problem: WideFieldProblem, settings: Settings) -> None:
            self.problem = problem

        def invert(self, values: Array, image: Array) -> None:
            np.savez(home / "inputs.npz", values=values, **vars(self.problem))
            raise Unsuited("it only saves its inputs")

        def predict(self, image: Array, values: Array) -> None:
            raise Unsuited("it only inverts")

    params = {"workload": workload, "precision": "f32", "epsilon": EPSILON}
    table = fringebench.run("wide-field", [Keeper, "default"], params, counters="none")
    return dict(np.load(home / "inputs.npz")), float(table.total_seconds.iloc[1])


def duccs_image(given: Any) -> Array:
    side, pixel_rad = int(given["width"]), float(given["pixel_rad"])
    image = wgridder.experimental.vis2dirty_bda(
        uvw=np.ascontiguousarray(given["uvw_m"][:, [1, 0, 2]]),
        freqlist_id=given["row_bands"].astype(np.uint64),
        freqlist_nfreqs=np.diff(given["band_starts"]).astype(np.uint64),
        freqlist_freqs=given["frequency_hz"],
        vis=given["values"],
        npix_x=side,
        npix_y=side,
        pixsize_x=pixel_rad,
        pixsize_y=pixel_rad,
        epsilon=EPSILON,
        do_wgridding=True,
        flip_w=True,
        divide_by_n=False,
        nthreads=0,
    )
    return np.asarray(image, float)


def compared(workload: str, home: Path) -> dict[str, Any]:
    given, harness_s = inputs_of(workload, home)
    bands = np.split(given["frequency_hz"], given["band_starts"][1:-1])
    hertz = fringebench.Bands(bands, given["row_bands"]) if len(bands) > 1 else bands[0]
    values = given["values"].reshape(-1 if len(bands) > 1 else (len(given["uvw_m"]), -1))
    field = int(given["width"]), float(given["pixel_rad"])
    seconds = []
    for _ in range(CALLS):
        start = time.perf_counter()
        image = fringebench.invert(
            given["uvw_m"], hertz, values, *field, epsilon=EPSILON, threads=1
        )
        seconds.append(time.perf_counter() - start)
    theirs, own_s = duccs_image(given), statistics.median(seconds)
    distance = float(np.linalg.norm(image - theirs) / np.linalg.norm(theirs))
    row = {
        "workload": workload,
        "distance": distance,
        "seconds": own_s,
        "harness_seconds": harness_s,
    }
    return row | {"met": distance <= EPSILON and own_s <= MOST_RATIO * harness_s}


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        rows = [compared(workload, Path(scratch)) for workload in ("core", "track", "snapshot")]
    print("\n".join(map(json.dumps, rows)))
    return int(not all(row["met"] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
