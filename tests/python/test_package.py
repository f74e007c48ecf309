"""The Python package, as the build folder holds it. `.ci/full` installs it with pip."""

import importlib
import os
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest
from program import BUILD, ENVIRONMENT, ROOT, is_sanitized

pytestmark = pytest.mark.skipif(is_sanitized(), reason="Python cannot load sanitized code")
HOME = BUILD / "share/fringebench/python"
sys.path.insert(0, str(HOME))
fb = importlib.import_module("fringebench")
ducc = importlib.import_module("fringebench.ducc")

RANDOM = np.random.default_rng(1)
UVW, HERTZ, PIXEL = RANDOM.normal(0, 40, (30, 3)), np.array([1e8, 1.2e8, 1.7e8]), 4e-3
VALUES = RANDOM.normal(size=(30, 3, 2)).view(complex)[..., 0]
IMAGE = RANDOM.normal(size=(34, 40))


def phasors(lm, uvw=UVW):
    """exp(+2πi (u l + v m + w (n - 1))), as [row, channel, direction]."""
    n = np.sqrt(1 - (lm**2).sum(axis=1))
    paths = uvw @ np.column_stack([lm, n - 1]).T
    return np.exp(2j * np.pi * paths[:, None] * HERTZ[:, None] / 299792458)


def pixels(shape):
    y, x = np.indices(shape)
    return np.column_stack([x.ravel() - shape[1] // 2, y.ravel() - shape[0] // 2]) * PIXEL


def distance(found, expected):
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(("real", "epsilon"), [(np.float32, 1e-4), (np.float64, 1e-9)])
def test_invert_and_predict_give_the_direct_sums(real, epsilon):
    terms, kind = phasors(pixels(IMAGE.shape)), np.result_type(real, np.complex64)
    image = fb.invert(UVW, HERTZ, VALUES.astype(kind), IMAGE.shape, PIXEL, epsilon=epsilon)
    assert distance(image, np.tensordot(VALUES, terms, 2).real.reshape(IMAGE.shape)) < epsilon
    values = fb.predict(UVW, HERTZ, IMAGE.astype(real), PIXEL, epsilon=epsilon, threads=1)
    assert distance(values, terms.conj() @ IMAGE.ravel()) < epsilon
    assert (image.dtype, values.dtype) == (real, kind)


def test_bands_and_any_layout_give_the_same_image():
    kept = np.arange(3) < np.array([1, 3] * 15)[:, None]
    plain = fb.invert(UVW, HERTZ, VALUES * kept, 33, PIXEL, epsilon=1e-9)
    bands = fb.Bands([HERTZ[:1], HERTZ], [0, 1] * 15)
    assert distance(fb.invert(UVW, bands, VALUES[kept], 33, PIXEL, epsilon=1e-9), plain) < 2e-9
    odd = np.asfortranarray(VALUES * kept).astype(">c16")[::-1]
    assert (
        distance(fb.invert(UVW[::-1].tolist(), HERTZ, odd, 33, PIXEL, epsilon=1e-9), plain) < 2e-9
    )


@pytest.mark.parametrize("flips", [{}, {"flip_v": True}, {"flip_w": True, "divide_by_n": False}])
def test_the_functions_named_as_duccs_follow_its_formula(flips):
    lm, weights = pixels(IMAGE.shape)[:, ::-1], RANDOM.random(VALUES.shape)
    signs = [1, -1 if "flip_v" in flips else 1, 1 if "flip_w" in flips else -1]
    n = 1 if "divide_by_n" in flips else np.sqrt(1 - (lm**2).sum(axis=1))
    terms = phasors(lm, UVW * signs) / n * weights[..., None]
    shared = {"uvw": UVW, "freq": HERTZ, "pixsize_x": PIXEL, "pixsize_y": PIXEL, "wgt": weights}
    shared |= {"epsilon": 1e-8, "do_wgridding": True, **flips}
    dirty = ducc.vis2dirty(vis=VALUES, npix_x=34, npix_y=40, **shared)
    assert distance(dirty, np.tensordot(VALUES, terms, 2).real.reshape(34, 40)) < 1e-8
    assert distance(ducc.dirty2vis(dirty=IMAGE, **shared), terms.conj() @ IMAGE.ravel()) < 1e-8
    with pytest.raises(TypeError, match="center_x"):
        ducc.dirty2vis(dirty=IMAGE, center_x=0.1, **shared)


def test_point_sources_give_the_direct_sum():
    lm, flux = RANDOM.normal(0, 0.05, (5, 2)), RANDOM.normal(size=(5, 3, 4))
    i, q, u, v = np.einsum("rcs,sck->krc", phasors(lm).conj(), flux)
    assert distance(fb.point_sources(UVW, HERTZ, lm, flux[..., 0]), i) < 1e-11
    for feeds, (a, b, c) in (("linear", (q, u, v)), ("circular", (v, q, u))):
        expected = np.stack([i + a, b + 1j * c, b - 1j * c, i - a], axis=-1)
        assert distance(fb.point_sources(UVW, HERTZ, lm, flux, feeds=feeds), expected) < 1e-11
    flat = fb.point_sources(UVW, HERTZ, lm, np.ones(5, np.float32))
    assert distance(flat, phasors(lm).conj().sum(axis=-1)) < 1e-4


def test_the_xengine_gives_the_products():
    parts = RANDOM.integers(-128, 128, (2, 19, 7, 2), np.int8)
    x, (j, i) = parts @ [1, 1j], np.tril_indices(7)
    expected = (x[..., i] * x[..., j].conj()).sum(axis=1)
    assert (fb.xengine(parts) @ [1, 1j] == expected).all()
    assert distance(fb.xengine(x), expected) < 1e-12
    assert distance(fb.xengine(x.astype(np.complex64)), expected) < 1e-5


def test_a_call_copies_no_large_array_and_lets_other_threads_run():
    uvw, hertz = RANDOM.normal(0, 300, (4000, 3)), np.linspace(1e8, 2e8, 256)
    values, image = np.ones((4000, 256), complex), np.empty((512, 512))
    call = threading.Thread(
        target=lambda: fb.invert(uvw, hertz, values, 512, 1e-3, epsilon=1e-10, threads=1, out=image)
    )
    tracemalloc.start()
    call.start()
    times = [time.monotonic()]
    while call.is_alive():
        time.sleep(1e-3)
        times.append(time.monotonic())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert image[256, 256] == pytest.approx(values.size)
    assert peak < image.nbytes / 2
    assert np.diff(times).max() < (times[-1] - times[0]) / 2


def with_nan(array):
    return np.where(np.arange(array.size).reshape(array.shape) == 7, np.nan, array)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"uvw_m": UVW.T}, ValueError, r"uvw_m has the shape \(3, 30\), not \(rows, 3\)"),
        ({"uvw_m": with_nan(UVW)}, ValueError, r"uvw_m\[2\] is not finite"),
        ({"uvw_m": UVW * 1e12}, ValueError, "metres"),
        ({"uvw_m": UVW + 0j}, TypeError, "real numbers"),
        ({"frequency_hz": HERTZ * [1, 0, 1]}, ValueError, r"frequency_hz\[1\] is not positive"),
        ({"frequency_hz": fb.Bands([HERTZ], [1] * 30)}, ValueError, "from 0 to 0"),
        ({"values": VALUES.real}, TypeError, "complex64 or complex128"),
        ({"values": VALUES[:, :2]}, ValueError, r"not \(30, 3\)"),
        ({"values": with_nan(VALUES)}, ValueError, "not finite"),
        ({"values": np.ma.masked_invalid(with_nan(VALUES))}, TypeError, "filled"),
        ({"values": VALUES.astype(np.complex64), "epsilon": 1e-10}, ValueError, "cannot meet"),
        ({"shape": 0}, ValueError, "two sides"),
        ({"pixel_rad": np.nan}, ValueError, "pixel_rad"),
        ({"epsilon": 0}, ValueError, "epsilon"),
        ({"threads": -1}, ValueError, "threads"),
        ({"out": np.empty((32, 64))[:, ::2]}, ValueError, "contiguous"),
        ({"out": np.empty((32, 32), np.float32)}, TypeError, "float64"),
    ],
)
def test_bad_arguments_raise_a_clear_error(change, error, message):
    given = {"uvw_m": UVW, "frequency_hz": HERTZ, "values": VALUES, "shape": 32, "pixel_rad": PIXEL}
    with pytest.raises(error, match=message):
        fb.invert(**given | change)


def test_load_gives_plain_columns_with_units(study):
    table = fb.load(study.folder, counters=True)
    assert len(table) == 8
    assert set(table.method) == {"w", "simple"}
    assert all(name.isidentifier() for name in table.columns)
    assert table.attrs["units"]["seconds"] == "s"
    assert table.attrs["units"]["compulsory_bytes_modelled"] == "B"
    assert (table.total_seconds > table.seconds).all()
    with pytest.raises(fb.CommandError, match="is missing"):
        fb.load(study.folder / "absent")


def test_run_takes_a_class_and_keeps_a_wrong_points_row(ceilings):
    from fringebench.variants import xengine

    @xengine("zeros", "Wrong", precisions=["f64"])
    class Zeros:
        def prepare(self, shape, settings): ...
        def run(self, samples, visibilities):
            visibilities[:] = np.zeros(1)

    options = {"ceilings": ceilings, "repetitions": 1, "counters": "none", "ignore_load": True}
    table = fb.run("xengine", ["reference", Zeros], {"streams": [2, 3], "spectra": 4}, **options)
    assert table.groupby("variant").status.agg(set).to_dict() == {
        "reference": {"ok"},
        "zeros": {"wrong"},
    }
    assert list(table[table.variant == "zeros"].streams) == [2, 3]
    with pytest.raises(fb.CommandError, match="streams"):
        fb.run("xengine", params={"stream": 2})


@pytest.mark.skipif(not os.environ.get("FRINGE_EXHAUSTIVE"), reason="it takes long")
def test_the_example_runs(tmp_path):
    command = [sys.executable, "-B", ROOT / "examples/sweep_a_variant.py"]
    env = ENVIRONMENT | {"PYTHONPATH": str(HOME), "MPLBACKEND": "agg"}
    printed = subprocess.check_output(command, cwd=tmp_path, env=env, text=True)
    assert printed.split().count("ok") == 6
    assert (tmp_path / "streams.png").stat().st_size > 5000


def test_a_large_result_is_used_again_only_once_no_view_of_it_is_left():
    def image(factor):
        return fb.invert(UVW, HERTZ, factor * VALUES, 2048, PIXEL / 64, epsilon=1e-2)

    row = image(1)[5].view(np.int64)[3:]
    kept, address = row.copy(), row.ctypes.data
    second = image(2)
    assert (row == kept).all()
    del row
    third = image(-2)
    assert third[5, 3:].ctypes.data == address
    assert distance(third, -second) < 1e-12
