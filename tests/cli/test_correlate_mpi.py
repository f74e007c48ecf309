"""The correlator on several ranks. FRINGE_ALL_RANKS=1 tries every count from 3 to 10."""

import json
import os
import re

import h5py
import numpy as np
import pytest
from launcher import messages_in, mpirun, needs_mpi
from program import fringebench, records_in, refusal
from recordings import Recorder, cross, spectra_of

pytestmark = needs_mpi
RATE = Recorder().rate
USABLE = {
    "time": range(3, 11),
    "bcast": [5, 9],
    "p2p": [5, 9],
    "passing": [3, 6, 10],
    "passing-double": [3, 6, 10],
    "frequency": range(3, 11),
}
CASES = [("time", 5), ("bcast", 5), ("p2p", 5), ("passing-double", 6), ("frequency", 3)]
if os.environ.get("FRINGE_ALL_RANKS"):
    CASES = [(model, ranks) for model, counts in USABLE.items() for ranks in counts]
DELAYS = np.array([[1.23e-3, 4e-4, 0], [-0.0201, -3e-4, 2e-5], [0.03301, 0, 0], [0, 0, 0]])


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    """Eleven streams in four formats, with a frame that is lost and one that is repeated."""
    folder = tmp_path_factory.mktemp("recordings")
    rng = np.random.default_rng(6)
    streams, delays = [], []
    for index, (bits, channels, late) in enumerate([(2, 1, 2), (1, 4, 0), (16, 2, 5), (4, 4, 1)]):
        recorder = Recorder(bits=bits, channels=channels)
        codes = recorder.codes(rng, 395)
        frames, values = recorder.frames(codes, tick=late), recorder.values(codes)
        values[:, 320 * 7 : 320 * 8] = 0
        (folder / f"{index}.vdif").write_bytes(b"".join(frames[:7] + frames[8:] + frames[50:51]))
        streams.extend(np.pad(values, [(0, 0), (320 * late, 320 * (5 - late))]))
        delays += [DELAYS[index]] * channels
    np.savetxt(folder / "delays.txt", DELAYS)
    words = ["--fft", 22, "--rate", RATE, "--delays", folder / "delays.txt", "--lo", 1e6]
    spectra = spectra_of(np.array(streams), 22, RATE, np.array(delays), 1e6)
    return [*words, *sorted(folder.glob("*.vdif"))], spectra


@pytest.mark.parametrize(("model", "ranks"), CASES)
def test_every_model_gives_the_answer_and_sends_what_it_should(observed, tmp_path, model, ranks):
    words, spectra = observed
    done = fringebench(
        *("correlate", *words, "--model", model, "--integration", 5000 * 22 / RATE),
        *("--streaming-ranks", (ranks - 1) // 2, "--out", tmp_path / "out.h5"),
        *(["--parallel-output"] if (len(model) + ranks) % 2 == 0 else []),
        under=mpirun(ranks),
    )
    expected = np.array([cross(spectra[:, :5000]), cross(spectra[:, 5000:])])
    with h5py.File(tmp_path / "out.h5") as file:
        assert np.abs(file["vis"][()] @ [1, 1j] - expected).max() < 1e-5 * np.abs(expected).max()
        assert file.attrs["zeroed_frames"] == 4
    assert done.stderr.count("ignored 1 repeated") == 4
    sent, modelled = re.findall(r"communication_bytes +(\d+) B", done.stdout)
    assert sent == modelled != "0"


def test_the_variants_send_the_bytes_of_the_closed_forms(tmp_path, quickly):
    (tmp_path / "sweep.toml").write_text(
        'question = "Bytes?"\nkernel = "correlator"\n'
        'variants = ["mpi-time", "mpi-bcast", "mpi-passing", "mpi-frequency"]\n'
        "[params]\nstations = 6\nfft = 32\nblocks = 40\ndelays = false\nranks = 3\n"
        'precision = "f32"\ncycle_blocks = 10\n'
    )
    fringebench("sweep", tmp_path / "sweep.toml", *quickly, "--out", tmp_path / "r")
    records = {record["variant"]: record for record in records_in(tmp_path / "r")}
    refused = records.pop("mpi-bcast")
    assert refused["status"] == "skipped"
    assert refused["reason"].endswith("use 2 or 5")
    recorded, spectra = 6 * 32 * 40 * 2 // 8, 6 * 16 * 40 * 8
    expected = {"mpi-time": recorded, "mpi-passing": recorded, "mpi-frequency": spectra * 2 // 3}
    assert {
        n: r["counters"]["communication_bytes"]["value"] for n, r in records.items()
    } == expected
    for name, record in records.items():
        repeated = 6 * 40 * 2.5 * 32 * 5 if name == "mpi-passing" else 0
        assert record["executed_flops"] == record["flops"] + repeated
        assert record["items"] == 6 * 32 * 40
        assert record["counters"]["link_bytes_per_second"]["value"] > 0


def test_scale_out_predicts_from_a_record(tmp_path, quickly):
    words = ["--set=stations=6", "--set=fft=32", "--set=blocks=40", "--out", tmp_path]
    fringebench("run", "correlator", "--variant", "mpi-time", *words, *quickly)
    counters = records_in(tmp_path)[0]["counters"]
    found = json.loads(fringebench("scale-out", tmp_path, "--link", 5e9, "--json").stdout)
    assert found["node"]["link_bytes_per_second"] == 5e9
    assert found["node"]["flop_s"] * 8 * 21 * 16 * 40 == pytest.approx(
        counters["cross_multiply_seconds"]["value"]
    )
    assert {p["streams"] for p in found["predictions"]} >= {64, 3072}
    assert "none fits" in fringebench("scale-out", tmp_path, "--memory", "1M").stdout
    assert "positive" in refusal("scale-out", tmp_path, "--link", 0)


def test_a_rank_count_is_refused_once_with_the_nearest(observed, tmp_path):
    words = ["correlate", *observed[0], "--model", "passing", "--out", tmp_path / "out.h5"]
    (message,) = messages_in(fringebench(*words, under=mpirun(2), status=2))
    assert message.endswith("use 1 or 3")
    assert not list(tmp_path.iterdir())


def test_a_reader_that_meets_bad_input_ends_the_job(tmp_path):
    recorder = Recorder()
    frames = recorder.frames(recorder.codes(np.random.default_rng(1), 4))
    other = frames[2][:32] + bytes(80)
    (tmp_path / "a.vdif").write_bytes(b"".join([*frames, other]))
    words = ["--fft", 16, "--rate", RATE, tmp_path / "a.vdif", "--out", tmp_path / "out.h5"]
    done = fringebench("correlate", *words, under=mpirun(2), status=2)
    assert "with other samples" in messages_in(done)[0]
    assert not (tmp_path / "out.h5").exists()
