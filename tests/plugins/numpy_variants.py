"""Variants in NumPy: the sums as the headers write them, and imagers with planted faults."""

import numpy as np
from fringebench.variants import Parameter, Unsuited, psv, wide_field, xengine

LIGHT = 299792458


@wide_field("numpy", "The direct sum", precisions=["f64"])
class DirectSum:
    def prepare(self, problem, settings):
        bands = np.split(problem.frequency_hz, problem.band_starts[1:-1])
        rows = zip(problem.uvw_m, problem.row_bands, strict=True)
        self.uvw = np.concatenate([np.outer(bands[band], uvw) for uvw, band in rows]) / LIGHT
        y, x = np.indices((problem.height, problem.width)).reshape(2, -1)
        lm = np.array([x - problem.width // 2, y - problem.height // 2]) * problem.pixel_rad
        r2 = (lm**2).sum(0)
        self.sky = r2 <= 1
        self.lmz = np.vstack([lm, -r2 / (1 + np.sqrt(np.maximum(0, 1 - r2)))])
        self.settings = settings

    def terms(self):
        return np.exp(-2j * np.pi * (self.uvw @ self.lmz)) * self.sky

    def invert(self, values, image):
        image.flat = (values.conj() @ self.terms()).real

    def predict(self, image, values):
        values[:] = self.terms() @ image.ravel()


FAULTS = ["none", "pixel", "corner", "last-row", "scale", "raises", "declines"]


@wide_field("faulty", "A sum with a fault", parameters=[Parameter("fault", FAULTS, "Which one")])
class Faulty(DirectSum):
    """It neglects w, and so can sum one axis at a time. The tests' field is narrow enough."""

    def prepare(self, problem, settings):
        super().prepare(problem, settings)
        self.fault = settings["fault"]
        if self.fault == "declines":
            raise Unsuited("not today")
        axes = self.lmz[0, : problem.width], self.lmz[1, :: problem.width]
        self.x, self.y = (np.exp(2j * np.pi * np.outer(self.uvw[:, k], axes[k])) for k in (0, 1))

    def invert(self, values, image):
        if self.fault == "last-row":
            values = np.append(values[:-1], 0)
        image[:] = ((self.y.T * values) @ self.x).real
        self.spoil(image.reshape(-1))

    def predict(self, image, values):
        values[:] = ((self.y.conj() @ image) * self.x.conj()).sum(1)
        values[-1] *= self.fault != "last-row"
        self.spoil(values)

    def spoil(self, output):
        if self.fault == "raises":
            raise ValueError("a planted mistake")
        output[len(output) // 3 + 5] += (self.fault == "pixel") * output.std()
        output[0] += (self.fault == "corner") * output.std()
        output *= 1 + 3e-4 * (self.fault == "scale")


@wide_field("tunable", "Its error is a tenth of its setting", own_epsilon=True)
class Tunable(DirectSum):
    def invert(self, values, image):
        super().invert(values, image)
        image *= 1 + self.settings["own_epsilon"] / 10


@wide_field("absent", "It needs what nobody has", packages={"no-such-package": "no_such_package"})
class Absent(DirectSum):
    pass


@psv("numpy", "Point sources in Stokes I", precisions=["f64"])
class Sources:
    def prepare(self, problem, settings):
        self.problem = problem

    def run(self, flux_jy, jones, visibilities):
        paths = self.problem.uvw_m @ self.problem.directions.T
        terms = np.exp(-2j * np.pi * paths[:, :, None] * self.problem.frequency_hz / LIGHT)
        visibilities[:] = np.einsum("rsc,sck->rck", terms, flux_jy)


@xengine("numpy", "A matrix product", precisions=["f64", "f32", "i8"])
class Product:
    def prepare(self, shape, settings):
        self.j, self.i = np.tril_indices(shape.streams)

    def run(self, samples, visibilities):
        x = samples[..., 0] + 1j * samples[..., 1].astype(float)
        sums = (x.transpose(0, 2, 1) @ x.conj())[:, self.i, self.j]
        visibilities[..., 0], visibilities[..., 1] = sums.real, sums.imag
