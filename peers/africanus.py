"""The direct Fourier transform of codex-africanus (SARAO), which Numba compiles on first use."""

import numpy as np
from fringebench.variants import Array, PsvProblem, Settings, Unsuited, psv

# Each correlation from I, Q, U and V.
FEEDS: dict[str, list[list[complex]]] = {
    "linear": [[1, 1, 0, 0], [0, 0, 1, 1j], [0, 0, 1, -1j], [1, -1, 0, 0]],
    "circular": [[1, 0, 0, 1], [0, 1, 1j, 0], [0, 1, -1j, 0], [1, 0, 0, -1]],
}


@psv(
    "africanus",
    "The direct transform of codex-africanus",
    packages={"codex-africanus": "africanus.dft"},
)
class Africanus:
    def prepare(self, problem: PsvProblem, _settings: Settings) -> None:
        effects = (problem.uvw_m_per_s, problem.channel_width_hz, problem.jones_rows)
        has_shapes = problem.shapes is not None and problem.shapes[:, :2].any()
        if has_shapes or any(effect is not None for effect in effects):
            raise Unsuited("this transform has no Gaussians, smearing or Jones matrices")
        self.problem = problem
        self.lm = np.ascontiguousarray(problem.directions[:, :2])

    def run(self, flux_jy: Array, _jones: Array | None, visibilities: Array) -> None:
        from africanus.dft import im_to_vis

        problem = self.problem
        if problem.stokes == "full":
            flux_jy = flux_jy @ np.transpose(FEEDS[problem.feeds])
        visibilities[:] = im_to_vis(flux_jy, problem.uvw_m, self.lm, problem.frequency_hz)
