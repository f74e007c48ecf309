"""The w-gridder of ducc0 (Reinecke and Arras), which WSClean and others image with."""

from typing import Any

import numpy as np
from fringebench.variants import Array, Settings, Unsuited, WideFieldProblem, wide_field


@wide_field(
    "ducc",
    "The w-gridder of ducc0",
    packages={"ducc0": "ducc0"},
    threaded=True,
    own_epsilon=True,
)
class Ducc:
    def prepare(self, problem: WideFieldProblem, settings: Settings) -> None:
        from ducc0 import wgridder

        sides = (problem.width, problem.height)
        if min(sides) < 32 or any(side % 2 for side in sides):
            raise Unsuited("ducc needs an even number of pixels a side, and at least 32")
        if np.hypot(*sides) * problem.pixel_rad / 2 > 1:
            raise Unsuited("ducc gives pixels beyond the horizon another meaning")
        self.options: dict[str, Any] = {
            # Its first axis is that of the first coordinate, and the image's is m.
            "uvw": np.ascontiguousarray(problem.uvw_m[:, [1, 0, 2]]),
            "pixsize_x": problem.pixel_rad,
            "pixsize_y": problem.pixel_rad,
            "epsilon": settings["own_epsilon"],
            "nthreads": settings["threads"],
            "do_wgridding": True,
            "flip_w": True,
            "divide_by_n": False,
        }
        self.shape: tuple[int, ...] = (-1,)
        if len(problem.band_starts) == 2:
            self.options["freq"] = problem.frequency_hz
            self.shape = (-1, len(problem.frequency_hz))
            self.to_image, self.to_values = wgridder.vis2dirty, wgridder.dirty2vis
        else:
            self.options["freqlist_id"] = problem.row_bands.astype(np.uint64)
            self.options["freqlist_nfreqs"] = np.diff(problem.band_starts).astype(np.uint64)
            self.options["freqlist_freqs"] = problem.frequency_hz
            self.to_image = wgridder.experimental.vis2dirty_bda
            self.to_values = wgridder.experimental.dirty2vis_bda

    def invert(self, values: Array, image: Array) -> None:
        self._call(self.to_image, values, image)

    def predict(self, image: Array, values: Array) -> None:
        self._call(self.to_values, values, image)

    def _call(self, function: Any, values: Array, image: Array) -> None:
        try:
            function(vis=values.reshape(self.shape), dirty=image, **self.options)
        except RuntimeError as error:
            if "epsilon" not in str(error) and "kernel" not in str(error):
                raise
            raise Unsuited(f"ducc has no kernel for epsilon={self.options['epsilon']}") from error
