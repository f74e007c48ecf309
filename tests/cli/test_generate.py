"""`generate snapshot` against the recipe in docs/formats.md."""

import filecmp
from itertools import combinations, product

import h5py
import numpy as np
import pytest
from observations import Observation, read
from oracle import Field
from program import fringebench, refusal

FILES = ["akern.h5", "quick.h5", "vis.h5", "wkern.h5"]
SOURCES = np.radians(list(product([-0.5, 0, 0.5], repeat=2)))
STATIONS = np.random.default_rng(3).normal(size=(30, 3)) * [400, 400, 2]


def generate(out, *flags, **options):
    return fringebench("generate", "snapshot", "--out", out, *flags, **options).stdout


@pytest.fixture(scope="module")
def layout(tmp_path_factory):
    path = tmp_path_factory.mktemp("layout") / "layout.csv"
    np.savetxt(path, STATIONS, delimiter=",")
    return path


@pytest.fixture(scope="module")
def snapshot(layout):
    generate(layout.parent, "--layout", layout)
    return Observation(layout.parent, Field(0.08, 6875))


def test_baselines_are_sampled_by_their_length(snapshot):
    stations = STATIONS.copy()
    stations[:, 2] -= (stations[:, 0] ** 2 + stations[:, 1] ** 2) / (2 * 6371e3)
    pairs = list(combinations(range(len(stations)), 2))
    vectors = np.array([stations[second] - stations[first] for first, second in pairs])
    lengths = np.linalg.norm(vectors, axis=1)
    datasets = read(snapshot.vis)
    assert len(datasets) == 6 * len(pairs)
    for (first, second), length in zip(pairs, lengths, strict=True):
        share = (length / lengths.max()) ** 2.12
        times, channels = int(5.5 + 45 * share), int(20.5 + 280 * share)
        group = f"vis/{first}/{second}"
        assert datasets[f"{group}/vis"].shape == (times, channels, 1)
        centres_hz = 240e6 + 7.5e6 * (np.arange(channels) + 0.5) / channels
        np.testing.assert_allclose(datasets[f"{group}/frequency"], centres_hz)
        np.testing.assert_allclose(np.diff(datasets[f"{group}/time"]) * 86400, 45 / times, 1e-5)
        np.testing.assert_allclose(np.linalg.norm(datasets[f"{group}/uvw"], axis=1), length)
    # At mid-snapshot the field is overhead, so u, v and w point east, north and up.
    np.testing.assert_allclose(read(snapshot.folder / "quick.h5")["vis/uvw"], vectors, atol=1e-9)


@pytest.mark.parametrize("name", ["vis", "quick"])
def test_values_are_those_of_nine_sources(snapshot, name):
    s = snapshot.samples(name)
    expected = sum(
        np.exp(-2j * np.pi * (s.u * x + s.v * y + s.w * (np.sqrt(1 - x * x - y * y) - 1)))
        for x, y in SOURCES
    )
    np.testing.assert_allclose(s.value, expected, rtol=0, atol=1e-10)


def test_the_image_shows_the_nine_sources(image, snapshot):
    pixels = image(*snapshot.flags("w"), snapshot.vis).image
    peaks = set()
    for _ in range(9):
        y, x = np.unravel_index(pixels.argmax(), pixels.shape)
        peaks.add((x, y))
        pixels[y - 5 : y + 6, x - 5 : x + 6] = 0
    assert peaks == {tuple(place) for place in np.round(275 + SOURCES * 6875).astype(int)}


@pytest.mark.parametrize("w", [-201.0, 0.0, 34.5])
def test_w_kernels_are_transforms_of_their_far_field(snapshot, w):
    field, over, support = 64, 8, 15
    cosines = (np.arange(field) - field // 2) * 0.08 / field
    far = np.exp(2j * np.pi * w * (1 - np.sqrt(1 - np.add.outer(cosines**2, cosines**2))))
    padded = np.pad(far, field * (over - 1) // 2)
    near = np.fft.fftshift(np.fft.ifft2(np.fft.ifftshift(padded))) * over**2
    at = field * over // 2 + over * (np.arange(support) - support // 2) - np.arange(over)[:, None]
    with h5py.File(snapshot.wkern) as file:
        assert sorted(map(float, file["wkern/0.08"])) == list(1.5 * np.arange(-134, 134))
        kernel = file[f"wkern/0.08/{w}/kern"][()]
    np.testing.assert_allclose(kernel, near[at[:, None, :, None], at[None, :, None, :]], atol=1e-13)


def test_a_kernels_are_close_to_a_single_tap_and_all_differ(snapshot):
    kernels = np.array(list(read(snapshot.folder / "akern.h5").values()))
    assert kernels.shape == (len(STATIONS) * 5 * 9, 15, 15)
    assert len(set(kernels[:, 7, 7])) == len(kernels)
    kernels[:, 7, 7] -= 1
    assert np.abs(kernels).max() < 0.01


def test_the_same_flags_give_the_same_bytes(tmp_path):
    for threads in ("1", "3"):
        text = generate(tmp_path / threads, "--stations", 3, env={"OMP_NUM_THREADS": threads})
    assert sorted(path.name for path in (tmp_path / "1").iterdir()) == FILES
    assert filecmp.cmpfiles(tmp_path / "1", tmp_path / "3", FILES, shallow=False)[0] == FILES
    assert "3 stations, 3 baselines" in text
    assert f" {len(Observation(tmp_path / '1', None).samples())} visibilities" in text


def test_more_stations_than_the_layout_has_are_refused(tmp_path, layout):
    flags = ["--layout", layout, "--stations", 31, "--out", tmp_path]
    assert "from 2 to 30" in refusal("generate", "snapshot", *flags)


def test_a_write_that_fails_leaves_no_file(tmp_path, layout):
    words = ["generate", "snapshot", "--layout", layout, "--out", tmp_path]
    assert "File too large" in refusal(*words, under=["prlimit", "--fsize=100000"])
    assert list(tmp_path.iterdir()) == []
