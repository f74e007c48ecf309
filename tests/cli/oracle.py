"""The SOW's gridding and degridding in plain numpy. It shares no code with the program."""

from dataclasses import dataclass, fields, replace

import numpy as np

SPEED_OF_LIGHT = 299792458.0


@dataclass
class Samples:
    """Visibilities, one element of each array apiece. u, v and w are in wavelengths."""

    u: np.ndarray
    v: np.ndarray
    w: np.ndarray
    value: np.ndarray
    time: np.ndarray
    frequency: np.ndarray
    antenna1: np.ndarray
    antenna2: np.ndarray
    length_km: np.ndarray

    def __len__(self):
        return len(self.value)

    def where(self, keep):
        return Samples(*(getattr(self, field.name)[keep] for field in fields(self)))


def samples_of(groups):
    """Flattens groups of a visibility file, each a mapping from dataset name to array."""
    parts = []
    for group in groups:
        uvw = np.asarray(group["uvw"], dtype=float)
        frequency = np.asarray(group["frequency"], dtype=float)[None, :]
        columns = [
            *(uvw[:, [axis]] * frequency / SPEED_OF_LIGHT for axis in range(3)),
            np.asarray(group["vis"], dtype=complex)[:, :, 0],
            group["time"][:, None],
            frequency,
            group["antenna1"][:, None],
            group["antenna2"][:, None],
            np.linalg.norm(uvw, axis=1)[:, None] / 1000,
        ]
        parts.append([column.ravel() for column in np.broadcast_arrays(*columns)])
    return Samples(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def closest(ascending, value):
    """The index of the closest entry; the lower of two at a tie."""
    return int(np.argmin(np.abs(np.asarray(ascending) - value)))


class Simple:
    """A method has `support` and `oversampling`, and gives the kernel of each sample."""

    support = 1
    oversampling = 1

    def kernel(self, samples, n, sub_x, sub_y):
        return np.ones((1, 1))


class WProjection:
    def __init__(self, planes):
        """`planes` maps w to an array of over x over x support x support."""
        self.planes = {w: kernels.astype(complex) for w, kernels in planes.items()}
        self.plane_w = sorted(planes)
        self.oversampling, _, self.support, _ = planes[self.plane_w[0]].shape

    def kernel(self, samples, n, sub_x, sub_y):
        return self.planes[self.plane_w[closest(self.plane_w, samples.w[n])]][sub_y, sub_x]


def convolved(a, b):
    """The linear convolution of two square kernels, cut to their size."""
    side = len(a)
    padded = (2 * side - 1,) * 2
    kept = slice((side - 1) // 2, (side - 1) // 2 + side)
    return np.fft.ifft2(np.fft.fft2(a, padded) * np.fft.fft2(b, padded))[kept, kept]


class AwProjection(WProjection):
    def __init__(self, planes, beams):
        """`beams` maps (antenna, time, frequency) to an array of support x support."""
        super().__init__(planes)
        self.beams = beams
        self.times, self.frequencies = (sorted({key[axis] for key in beams}) for axis in (1, 2))

    def kernel(self, samples, n, sub_x, sub_y):
        time = self.times[closest(self.times, samples.time[n])]
        frequency = self.frequencies[closest(self.frequencies, samples.frequency[n])]
        first, second = (
            self.beams[antennas[n], time, frequency]
            for antennas in (samples.antenna1, samples.antenna2)
        )
        return convolved(convolved(first, second), super().kernel(samples, n, sub_x, sub_y))


@dataclass(frozen=True)
class Field:
    theta: float
    lam: float

    @property
    def side(self):
        return round(self.theta * self.lam)

    def locate(self, coordinate, oversampling):
        """The cell, and the offset within it."""
        position = self.side // 2 + (coordinate / self.lam) * self.side
        cell = np.floor(position + 0.5 / oversampling)
        return cell.astype(int), np.round((position - cell) * oversampling).astype(int)


def weighted(samples, field):
    cells = np.stack([field.locate(samples.u, 1)[0], field.locate(samples.v, 1)[0]], axis=1)
    _, cell, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    return replace(samples, value=samples.value / counts[cell.ravel()])


def mirrored(samples):
    sign = np.where(samples.v < 0, -1.0, 1.0)
    value = np.where(samples.v < 0, samples.value.conj(), samples.value)
    return replace(samples, u=sign * samples.u, v=sign * samples.v, w=sign * samples.w, value=value)


def fits(samples, field, method):
    """Which footprints lie wholly inside the grid."""
    first = np.array([field.locate(c, method.oversampling)[0] for c in (samples.u, samples.v)])
    first -= method.support // 2
    return ((first >= 0) & (first + method.support <= field.side)).all(axis=0)


def footprints(samples, field, method):
    """Yields, for each sample, the index of its cells in the grid, and its kernel."""
    assert fits(samples, field, method).all()
    x, sub_x = field.locate(samples.u, method.oversampling)
    y, sub_y = field.locate(samples.v, method.oversampling)
    for n in range(len(samples)):
        left, top = x[n] - method.support // 2, y[n] - method.support // 2
        cells = np.s_[top : top + method.support, left : left + method.support]
        yield cells, method.kernel(samples, n, sub_x[n], sub_y[n])


def hermitian(grid):
    first = 1 - len(grid) % 2
    result = grid.copy()
    result[first:, first:] += grid[first:, first:][::-1, ::-1].conj()
    return result


def grid_of(samples, field, method, psf=False):
    """What `image --grid` writes."""
    if psf:
        samples = replace(samples, value=np.ones(len(samples), dtype=complex))
    samples = mirrored(weighted(samples, field))
    grid = np.zeros((field.side, field.side), dtype=complex)
    for value, (cells, kernel) in zip(
        samples.value, footprints(samples, field, method), strict=True
    ):
        grid[cells] += kernel.conj() * value
    return hermitian(grid)


def values_of(grid, samples, field, method):
    """What `degrid` writes."""
    return np.array(
        [(grid[cells] * kernel).sum() for cells, kernel in footprints(samples, field, method)]
    )


def image_of(grid):
    return np.fft.fftshift(np.fft.ifft2(np.fft.ifftshift(grid))).real


def error(actual, expected):
    """The largest error over the largest expected magnitude. NaN if either holds one."""
    assert actual.shape == expected.shape
    return np.abs(actual - expected).max() / np.abs(expected).max()
