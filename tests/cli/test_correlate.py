"""`correlate` against the reference data, and against NumPy on recordings made here."""

import re
from dataclasses import replace

import h5py
import numpy as np
import pytest
from observations import shared
from program import choosing, fringebench, kernel_listing, records_in, refusal, runs_here
from recordings import Recorder, cross, spectra_of

FIXTURES = ["sample", "sample_mwa", "sample_arochime", "sample_bps1", "legacy", "gaps"]
PLAIN = Recorder()
NOW = 123_456 * PLAIN.frames_per_second + 97


@pytest.fixture
def rng():
    return np.random.default_rng(6)


@pytest.fixture
def save(tmp_path):
    def write(frames, name="a.vdif"):
        (tmp_path / name).write_bytes(b"".join(frames))
        return tmp_path / name

    return write


@pytest.fixture
def correlate(tmp_path):
    def run(*words):
        done = fringebench("correlate", "--out", tmp_path / "out.h5", *words)
        with h5py.File(tmp_path / "out.h5") as file:
            done.data = {name: file[name][()] for name in file} | dict(file.attrs)
        done.vis = done.data["vis"] @ [1, 1j]
        return done

    return run


@pytest.fixture
def refused(tmp_path):
    def run(*words):
        message = refusal("correlate", "--out", tmp_path / "out.h5", *words)
        assert not list(tmp_path.glob("*out.h5*"))
        return message

    return run


def assert_close(actual, expected, tolerance=1e-5):
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() < tolerance * np.abs(expected).max()


@pytest.mark.parametrize("name", FIXTURES)
def test_matches_the_fixture(correlate, name):
    with h5py.File(shared(f"correlator/{name}.h5")) as file:
        rate = [] if name == "sample" else ["--rate", file.attrs["sample_rate_hz"]]
        done = correlate(
            "--fft", file.attrs["fft_length"], *rate, shared(f"correlator/{name}.vdif")
        )
        assert_close(done.vis, file["vis"][()] @ [1, 1j])
        assert list(done.data["thread_ids"]) == list(file["thread_ids"])
        common = set(file.attrs) & set(done.data)
        assert len(common) == 11
        assert {key: done.data[key] for key in common} == {key: file.attrs[key] for key in common}
    if name == "gaps":
        assert "4 of 30 frames" in done.stderr
        assert "truncated last frame of 200 bytes" in done.stderr
    else:
        assert done.stderr == ""


def test_reports_threads_that_are_months_apart(refused):
    assert "14352384 s after" in refused("--fft", 256, shared("correlator/sample_vlbi.vdif"))


def test_every_xengine_gives_the_same_answer(correlate, save, rng):
    recorder = Recorder(channels=8)
    codes = recorder.codes(rng, 3)
    path = save(recorder.frames(codes))
    expected = cross(spectra_of(recorder.values(codes), 16))
    for variant in kernel_listing("xengine")["variants"]:
        if not runs_here(variant["name"]) or variant["tolerance"] is not None:
            continue
        for precision in sorted({"f32", "f64"} & set(variant["precisions"])):
            words = choosing(variant["name"], precision=precision, threads=3)
            done = correlate("--fft", 16, "--rate", recorder.rate, *words, path)
            assert f"X-engine {variant['name']} in {precision}" in done.stdout
            assert_close(done.vis, expected)


@pytest.mark.parametrize(
    ("recorder", "length", "lo", "precision"),
    [
        (Recorder(), 64, 8.4e6, "f32"),
        (Recorder(bits=1, channels=2, legacy=True), 6, 8.4e6, "f64"),
        (Recorder(bits=4, is_complex=True), 33, 1e6, "f32"),
        (Recorder(bits=8, channels=2, is_complex=True), 32, 1e6, "f64"),
        (Recorder(bits=16, channels=2, is_complex=True), 30, 1e6, "f64"),
        (Recorder(), 50, 0, "f32"),
    ],
)
def test_follows_moving_delays_over_files_that_start_apart(
    correlate, save, rng, recorder, length, lo, precision
):
    each = recorder.samples_per_frame
    streams = np.zeros((3, recorder.channels, 25 * each), complex if recorder.is_complex else float)
    paths = []
    for station, (late, frames) in enumerate([(2, 20), (0, 21), (5, 20)]):
        codes = recorder.codes(rng, frames)
        streams[station, :, late * each : (late + frames) * each] = recorder.values(codes)
        paths.append(save(recorder.frames(codes, tick=NOW + late), f"{station}.vdif"))
    delays = np.array([[1.23e-3, 4e-4, 0], [-0.0201, -3e-4, 2e-3], [0.03301, 0, 0]])
    rows = "".join(",".join(map(str, row)) + "\r\n" for row in delays)
    table = save([("\ufeffd0,d1,d2\r\n" + rows).encode()], "delays.csv")
    done = correlate(
        *("--fft", length, "--rate", recorder.rate, "--delays", table, "--lo", lo),
        *choosing("reference", precision=precision),
        *paths,
    )
    delays = delays.repeat(recorder.channels, axis=0)
    expected = cross(spectra_of(np.concatenate(streams), length, recorder.rate, delays, lo))
    assert_close(done.vis, expected, 1e-5 if precision == "f32" else 1e-6)
    assert "0.vdif: covers samples 640 to 7039 of 8000" in done.stderr
    for stage in ["unpack", "coarse delay", "fft", "fractional sample", "cross multiply"]:
        assert re.search(rf"  {stage} +[\d.]+ [num]?s", done.stdout)
    assert ("fringe rotation" in done.stdout) == (lo > 0)
    assert re.search(r"samples/s, real-time factor \d", done.stdout)


def test_takes_delays_from_hdf5_for_each_thread(correlate, save, rng, tmp_path):
    recorder = Recorder(channels=2, states_rate=True)
    codes = [recorder.codes(rng, 4) for _ in range(2)]
    path = save(recorder.frames(codes[1], 900) + recorder.frames(codes[0], 7))
    delays = np.array([[1e-4, 1e-5, 0], [-7e-4, 0, 0]])
    with h5py.File(tmp_path / "delays.h5", "w") as file:
        file["delay_poly"] = delays
    done = correlate("--fft", 32, "--delays", tmp_path / "delays.h5", "--lo", 1e6, path)
    streams = np.concatenate([recorder.values(each) for each in codes])
    assert_close(done.vis, cross(spectra_of(streams, 32, recorder.rate, delays.repeat(2, 0), 1e6)))
    assert done.data["streams"].tolist() == [[0, 7, 0], [0, 7, 1], [0, 900, 0], [0, 900, 1]]


def test_writes_several_integrations_and_keeps_a_short_last_one(correlate, save, rng):
    recorder = Recorder(channels=2)
    codes = recorder.codes(rng, 100)
    path = save(recorder.frames(codes))
    done = correlate("--fft", 8, "--rate", recorder.rate, "--integration", 0.37525, path)
    spectra = spectra_of(recorder.values(codes), 8)
    assert_close(done.vis, np.array([cross(spectra[:, a : a + 1501]) for a in (0, 1501, 3002)]))
    assert (done.data["integration_blocks"], done.data["n_blocks"]) == (1501, 4000)


def test_correlates_real_channels_of_two_files(correlate, save, rng):
    recorders = [Recorder(channels=4), Recorder(8, 4, samples_per_frame=160, frames_per_second=200)]
    codes = [recorders[0].codes(rng, 2), recorders[1].codes(rng, 3)]
    paths = [save(recorders[n].frames(codes[n], tick=n), f"{n}.vdif") for n in (0, 1)]
    values = [
        recorders[0].values(codes[0]),
        np.pad(recorders[1].values(codes[1]), [(0, 0), (160, 0)]),
    ]
    done = correlate("--fft", 0, "--rate", 32000, *paths)
    assert_close(done.vis, cross(np.array(values).swapaxes(1, 2)))


def test_reads_a_long_file_of_one_large_frame_a_second(correlate, save, rng):
    recorder = Recorder(bits=8, samples_per_frame=1_100_000, frames_per_second=1)
    codes = [recorder.codes(rng, 3) for _ in range(2)]
    path = save(recorder.frames(codes[0], 0, 50)[::-1] + recorder.frames(codes[1], 1, 50))
    done = correlate("--fft", 64, "--rate", recorder.rate, path)
    assert_close(
        done.vis, cross(spectra_of(np.concatenate([recorder.values(c) for c in codes]), 64))
    )


def test_aligns_files_of_different_epochs_over_a_leap_second(correlate, save, rng):
    codes = PLAIN.codes(rng, 2)
    earlier = replace(PLAIN, epoch=33).frames(codes, tick=(184 * 86400 + 1) * 100)
    paths = [save(earlier), save(replace(PLAIN, epoch=34).frames(codes), "b.vdif")]
    done = correlate("--fft", 16, "--rate", PLAIN.rate, *paths)
    assert_close(done.vis, cross(spectra_of(PLAIN.values(codes).repeat(2, 0), 16)))


def test_survives_junk_at_the_start_fill_words_and_repeats(correlate, save, rng):
    codes = PLAIN.codes(rng, 6)
    frames = PLAIN.frames(codes, tick=NOW)
    fill = bytes.fromhex("44332211") * (len(frames[0]) // 4)
    junk = b"\xff" * 32 + fill[32:]
    path = save([junk, fill, *frames[:3], fill, frames[5], frames[4], frames[1]])
    done = correlate("--fft", 16, "--rate", PLAIN.rate, path)
    values = PLAIN.values(codes)
    values[:, 960:1280] = 0
    assert_close(done.vis, cross(spectra_of(values, 16)))
    assert (done.data["invalid_frames"], done.data["zeroed_frames"]) == (3, 1)
    assert "ignored 1 repeated" in done.stderr


def test_refuses_files_that_it_cannot_read(refused, save, rng):
    codes = PLAIN.codes(rng, 3)
    good = PLAIN.frames(codes)
    cases = {
        "hold no header": [b""],
        "no whole frame": [good[0][:50]],
        "does not exceed the header": [PLAIN.header(0, 0, 0), *good],
        "3 bits": [replace(PLAIN, bits=3).header(0, 0, 96), bytes(96)],
        "no whole number of samples": [replace(PLAIN, channels=1024).header(0, 0, 8), bytes(8)],
        "no valid frame": [b"\xff" * 999],
        "at byte 224 the format changes": [*good[:2], replace(PLAIN, bits=4).header(0, 2, 80) * 4],
        "with other samples": good + PLAIN.frames(PLAIN.codes(rng, 1), tick=1),
        "split the file at the gap": good + PLAIN.frames(codes, tick=10**10),
        "number 100 of its second": replace(PLAIN, frames_per_second=200).frames(codes, tick=99),
    }
    for part, frames in cases.items():
        message = refused("--fft", 16, "--rate", PLAIN.rate, save(frames))
        assert part in message
        assert "a.vdif" in message


def test_refuses_files_that_do_not_belong_together(refused, save, rng):
    stating = replace(PLAIN, states_rate=True)
    codes = PLAIN.codes(rng, 2)
    first = save(stating.frames(codes))
    cases = {
        "overlap in time": stating.frames(codes, tick=NOW),
        "the sample rate must be the same": replace(stating, frames_per_second=200).frames(codes),
        "the kind of samples": replace(stating, is_complex=True).frames(codes.repeat(2, 2)),
        "carry no sample rate": PLAIN.frames(codes),
    }
    for part, frames in cases.items():
        assert part in refused("--fft", 16, first, save(frames, "b.vdif"))


def test_refuses_bad_options(refused, save, rng):
    path = save(replace(PLAIN, states_rate=True).frames(PLAIN.codes(rng, 2)))
    cases = {
        "--fft is -2": ["--fft", -2],
        "even length": ["--fft", 15],
        "has 640 samples": ["--fft", 1024],
        "whole number": ["--fft", 16, "--rate", 1000],
        "--rate is nan": ["--fft", 16, "--rate", "nan"],
        "at least one block": ["--fft", 16, "--integration", 1e-9],
        "both or neither": ["--fft", 16, "--lo", 1e9],
        "leave --delays out": ["--fft", 0, "--lo", 1e9, "--delays", path],
        "f32 or f64": ["--fft", 16, *choosing("reference", precision="i8")],
    }
    for part, words in cases.items():
        assert part in refused(*words, path)
    tables = {
        "has 2 rows": "0 0 0\n0 0 0",
        "d.txt:2: 'x' is no number": "0 0 0\n0 x 0",
        "has 2 cells": "0 0",
        "has no delays": "",
        "give delays in seconds": "1e300 0 0",
    }
    for part, text in tables.items():
        table = save([text.encode()], "d.txt")
        assert part in refused("--fft", 16, "--lo", 1e9, "--delays", table, path)
    assert "overwritten" in refusal("correlate", "--fft", 16, "--out", path, path)


def test_the_kernel_checks_and_times_every_stage(tmp_path, quickly):
    sizes = ["stations=9", "fft=32", "blocks=70", "delays=true,false", "precision=f64,f32"]
    words = [f"--set={text}" for text in [*sizes, "threads=2"]]
    fringebench(
        "run",
        "correlator",
        "--variant",
        "reference,tuned",
        *words,
        *quickly,
        "--out",
        tmp_path / "r",
    )
    records = records_in(tmp_path / "r")
    assert len(records) == 8
    for record in records:
        delays = record["params"]["delays"]
        assert record["status"] == "ok"
        assert record["items"] == 9 * 32 * 70
        of_block = 5 * 32 * 5 + 6 * (32 + 16) if delays else 2.5 * 32 * 5
        assert record["flops"] == 70 * (9 * of_block + 8 * 45 * 16)
        values = {name: counter["value"] for name, counter in record["counters"].items()}
        for name in ["unpack_seconds", "fft_seconds", "cross_multiply_seconds", "real_time_factor"]:
            assert values[name] > 0
        assert (values["fringe_rotation_seconds"] is not None) == delays


@pytest.mark.parametrize("shift", [0, 37, -500])
def test_weights_count_the_samples_that_both_streams_have(correlate, save, rng, tmp_path, shift):
    """One-bit samples are ±1, so a stream's power counts its valid samples."""
    recorder, length = replace(PLAIN, bits=1), 64
    lost, valid, paths = [{3, 4, 17}, {4, 5, 6, 20}], np.ones((2, 25, 320), bool), []
    for station, gaps in enumerate(lost):
        frames = recorder.frames(recorder.codes(rng, 25), tick=NOW)
        kept = [frames[n] for n in rng.permutation(25) if n not in gaps]
        paths.append(save(kept, f"{station}.vdif"))
        valid[station, list(gaps)] = False
    at = np.arange(8000) - shift
    valid = np.array([valid[0].ravel(), (at >= 0) & (at < 8000) & valid[1].ravel()[at % 8000]])
    (tmp_path / "delays.txt").write_text(f"0 0 0\n{shift / recorder.rate} 0 0\n")
    words = ["--fft", length, "--rate", recorder.rate, "--delays", tmp_path / "delays.txt"]
    done = correlate(*words, "--lo", 0, "--integration", 0.1, *paths)
    both = np.array([valid[0], valid[0] & valid[1], valid[1]])
    expected = np.add.reduceat(both.astype(int), [0, 3200, 6400], axis=1).T / length
    assert done.data["weights"].tolist() == expected.tolist()
    power = done.vis.real.mean(axis=1) / done.data["weights"] / length
    assert power[:, [0, 2]] == pytest.approx(1, abs=0.05)
