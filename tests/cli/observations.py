"""Small seeded observations, and their HDF5 files as h5py writes and reads them."""

from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

import h5py
import numpy as np
import oracle
import pytest

SHARED = Path(__file__).absolute().parents[3] / "shared" / "data"
SHARED_FIELDS = {"even": oracle.Field(0.08, 2400), "odd": oracle.Field(0.05, 2420)}
METHODS = ["simple", "w", "aw"]
ANTENNAS = (0, 1, 2, 10, 11)


def shared(relative):
    """A path among the reference data, which are not part of the project."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"../shared/data/{relative} is absent")
    return path


def noise(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def write(path, datasets, **options):
    """Writes a mapping from path to array. The options are those of h5py.File."""
    with h5py.File(path, "w", **options) as file:
        for name, values in datasets.items():
            file[name] = values
    return path


def read(path):
    """The mapping from path to array that a file holds."""
    datasets = {}

    def take(name, member):
        if isinstance(member, h5py.Dataset):
            datasets[name] = member[()]

    with h5py.File(path, "r") as file:
        file.visititems(take)
    return datasets


def samples_in(datasets):
    groups = {}
    for path, values in datasets.items():
        group, _, name = path.rpartition("/")
        groups.setdefault(group, {})[name] = values
    for group, members in groups.items():
        for name, antenna in zip(("antenna1", "antenna2"), group.split("/")[1:], strict=False):
            members.setdefault(name, np.full(len(members["uvw"]), int(antenna)))
    return oracle.samples_of(groups.values())


def kernels_in(path):
    """By the numbers in their paths, after theta."""
    return {tuple(map(float, name.split("/")[2:-1])): k for name, k in read(path).items()}


def random_visibilities(rng, field, antennas=ANTENNAS):
    """Baselines that reach 0.3 of the grid's width, and w of up to 9 wavelengths."""
    datasets = {}
    for first, second in combinations(antennas, 2):
        times, channels = rng.integers(2, 7), rng.integers(2, 9)
        reach_m = np.array([0.28 * field.lam, 0.28 * field.lam, 8]) * oracle.SPEED_OF_LIGHT / 2.5e8
        # Rows lie close together, so that they share cells and the weights matter.
        uvw = reach_m * (rng.uniform(-1, 1, 3) + rng.uniform(-0.02, 0.02, (times, 3)))
        group = {
            "frequency": np.linspace(2.4e8, 2.5e8, channels).round(),
            "time": 58000 + np.arange(times) * 10 / 86400,
            "uvw": uvw,
            "vis": noise(rng, times, channels, 1),
            "antenna1": np.full(times, first),
            "antenna2": np.full(times, second),
        }
        datasets |= {f"vis/{first}/{second}/{name}": values for name, values in group.items()}
    return datasets


def random_w_kernels(rng, field, support, oversampling):
    """Noise, so that a wrong plane, offset or tap shows. As text, the planes sort wrongly."""
    return {
        f"wkern/{field.theta}/{w}/kern": noise(rng, oversampling, oversampling, support, support)
        for w in np.arange(-10.0, 10.1, 2.5)
    }


def random_a_kernels(rng, field, support, antennas=ANTENNAS):
    times = [58000 + seconds / 86400 for seconds in (2, 21, 47)]
    return {
        f"akern/{field.theta}/{antenna}/{time}/{hz}/kern": noise(rng, support, support) / support
        for antenna, time, hz in product(antennas, times, ["2.41e+08", "2.48e+08"])
    }


@dataclass
class Observation:
    """A folder with vis.h5, wkern.h5 and akern.h5."""

    folder: Path
    field: oracle.Field

    @classmethod
    def random(cls, folder, field, support=7, oversampling=4, seed=1):
        rng = np.random.default_rng(seed)
        folder.mkdir(exist_ok=True)
        write(folder / "vis.h5", random_visibilities(rng, field))
        write(folder / "wkern.h5", random_w_kernels(rng, field, support, oversampling))
        write(folder / "akern.h5", random_a_kernels(rng, field, support))
        return cls(folder, field)

    @classmethod
    def with_answers(cls, name):
        return cls(shared(f"gridding/{name}"), SHARED_FIELDS[name])

    @property
    def vis(self):
        return self.folder / "vis.h5"

    @property
    def wkern(self):
        return self.folder / "wkern.h5"

    @property
    def akern(self):
        return self.folder / "akern.h5"

    def samples(self, name="vis"):
        return samples_in(read(self.folder / f"{name}.h5"))

    def method(self, name):
        if name == "simple":
            return oracle.Simple()
        planes = {w: kernels for (w,), kernels in kernels_in(self.wkern).items()}
        if name == "w":
            return oracle.WProjection(planes)
        return oracle.AwProjection(planes, kernels_in(self.akern))

    def flags(self, method):
        """What `image` and `degrid` need beside the visibility file."""
        kernels = ["--wkern", self.wkern, "--akern", self.akern][: 2 * METHODS.index(method)]
        return ["--theta", self.field.theta, "--lambda", self.field.lam, *kernels]

    def data_flags(self):
        """What `run` needs to measure on this folder."""
        theta, lam = f"theta={self.field.theta}", f"lambda={self.field.lam}"
        return ["--data", self.folder, "--set", theta, "--set", lam]

    def oracle_grid(self, method, psf=False):
        return oracle.grid_of(self.samples(), self.field, self.method(method), psf)

    def answer(self, name):
        with h5py.File(self.folder / "expected.h5", "r") as file:
            return file[name][()]
