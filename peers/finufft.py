"""FINUFFT (Barnett and others), as one three-dimensional transform of type 3."""

import numpy as np
from fringebench.variants import Array, Settings, Unsuited, WideFieldProblem, wide_field

MOST_BYTES = 8e9
LIGHT_M_PER_S = 299_792_458


@wide_field(
    "finufft",
    "A three-dimensional non-uniform FFT, by FINUFFT",
    precisions=["f64"],  # In float it also rounds the coordinates, and so the phases.
    packages={"finufft": "finufft"},
    threaded=True,
    own_epsilon=True,
)
class Finufft:
    def prepare(self, problem: WideFieldProblem, settings: Settings) -> None:
        import finufft

        counts = np.diff(problem.band_starts.astype(int))[problem.row_bands]
        if 130 * (counts.sum() + problem.width * problem.height) > MOST_BYTES:
            raise Unsuited(f"FINUFFT's points would take more than {MOST_BYTES / 1e9:g} GB")
        first = np.repeat(problem.band_starts[problem.row_bands] + counts - counts.cumsum(), counts)
        per_m = problem.frequency_hz[first + np.arange(len(first))] * (2 * np.pi / LIGHT_M_PER_S)
        baselines = [np.repeat(axis, counts) * per_m for axis in problem.uvw_m.T]
        sides = (problem.height, problem.width)
        north, east = np.meshgrid(*(np.arange(n) - n // 2 for n in sides), indexing="ij")
        r2 = (east**2 + north**2) * problem.pixel_rad**2
        self.sky = r2 <= 1
        pixels = [axis[self.sky] * problem.pixel_rad for axis in (east, north)]
        pixels.append(-r2[self.sky] / (1 + np.sqrt(1 - r2[self.sky])))
        # Its grid has these cells, and the transform within it twice as many along each axis.
        cells = [np.ptp(a) * np.ptp(b) / np.pi + 16 for a, b in zip(baselines, pixels, strict=True)]
        if (size := 16 * 9 * np.prod(cells)) > MOST_BYTES:
            raise Unsuited(f"FINUFFT's grids would take about {size / 1e9:.0f} GB")
        inverts = problem.direction == "invert"
        options = {"eps": settings["own_epsilon"], "nthreads": settings["threads"], "showwarn": 0}
        self.plan = finufft.Plan(3, 3, isign=1 if inverts else -1, **options)
        self.plan.setpts(*(baselines + pixels if inverts else pixels + baselines))

    def invert(self, values: Array, image: Array) -> None:
        image[~self.sky] = 0
        image[self.sky] = self.plan.execute(values).real

    def predict(self, image: Array, values: Array) -> None:
        self.plan.execute(image[self.sky].astype(complex), out=values)
