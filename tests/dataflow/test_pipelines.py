"""Plans of the project's own graphs: their costs, their runs and their programs."""

import json
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from graphs import needs_xml, node, pi, plan, save
from program import (
    BUILD,
    ENVIRONMENT,
    ROOT,
    fringebench,
    has_cuda,
    has_gpu,
    is_sanitized,
    records_in,
    refusal,
)
from recordings import Recorder, cross, spectra_of

pytestmark = needs_xml

CORRELATOR = ROOT / "lib/dataflow/graphs/correlator.pi"
IMAGING = ROOT / "lib/dataflow/graphs/imaging.pi"
ON_GPU = """gpus = 1
[cpu_ns]
"*" = 1000
[gpu_ns]
cross_multiply = 1
[host_link]
latency_ns = 0
bytes_per_second = 1e15
"""


def sets(**values):
    return [f"--set={name}={value}" for name, value in values.items()]


# The 100 blocks of a recording end inside a tile, and its five streams leave a tile half empty.
SMALL = sets(FFT_SIZE=32, NUM_FFTS=36, SLICES=3, TILE_ANT=2, TILE_FFTS=3)


def record(folder, recorder, lo=None):
    """The files and options of a recording, and its visibilities by NumPy."""
    rng = np.random.default_rng(9)
    codes = [recorder.codes(rng, 10) for _ in range(5)]
    frames = [frame for thread, own in enumerate(codes) for frame in recorder.frames(own, thread)]
    (folder / "a.vdif").write_bytes(b"".join(frames))
    words, delays = ["--rate", recorder.rate], None
    if lo is not None:
        delays = rng.uniform(-1, 1, (5, 3)) * [3e-4, 1e-3, 1e-5]
        np.savetxt(folder / "delays.txt", delays)
        words += ["--delays", folder / "delays.txt", "--lo", lo]
    streams = np.concatenate([recorder.values(own) for own in codes])
    return folder / "a.vdif", words, cross(spectra_of(streams, 32, recorder.rate, delays, lo or 0))


def assert_holds(path, expected):
    with h5py.File(path) as file:
        actual = file["vis"][()] @ [1, 1j]
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() < 1e-5 * np.abs(expected).max()


@pytest.mark.parametrize(
    ("recorder", "lo", "options"),
    [
        (Recorder(), 1e6, ["--cores=1"]),
        (Recorder(), 1e6, ["--cores=3", "--no-clusters"]),
        (Recorder(bits=8), None, ["--cores=2"]),
        (Recorder(bits=1), 0, ["--cores=2"]),
        (Recorder(is_complex=True), 1e6, ["--cores=4"]),
    ],
)
def test_the_planned_correlator_matches_numpy(tmp_path, recorder, lo, options):
    vdif, words, expected = record(tmp_path, recorder, lo)
    out = tmp_path / "out.h5"
    answer = plan(CORRELATOR, *SMALL, *options, "--vdif", vdif, *words, "--run", "--out", out)
    assert_holds(out, expected)
    run = answer["run"]
    assert run["iterations"] == 3
    assert run["predicted_seconds"] == pytest.approx(3e-9 * answer["schedule"]["predicted_time"])
    assert {name: len(way["seconds"]) for name, way in run["measured"].items()} == {
        "lists": 5,
        "tasks": 5,
        "hand-written": 5,
    }
    assert run["predicted_over_measured"] is None
    assert "last iteration" in run["prediction_reason"]


def test_a_row_of_delays_for_a_file_serves_all_of_its_streams(tmp_path):
    vdif, words, _ = record(tmp_path, Recorder(), 1e6)
    (tmp_path / "delays.txt").write_text("2e-4 1e-3 0\n")
    plan(CORRELATOR, *SMALL, "--vdif", vdif, *words, "--run", "--out", tmp_path / "planned.h5")
    fringebench("correlate", "--fft=32", *words, "--out", tmp_path / "plain.h5", vdif)
    with h5py.File(tmp_path / "plain.h5") as file:
        assert_holds(tmp_path / "planned.h5", file["vis"][()] @ [1, 1j])


def test_a_run_on_noise_is_set_beside_its_prediction():
    run = plan(CORRELATOR, *SMALL, "--run", "--repetitions=1")["run"]
    ratio = run["predicted_seconds"] / run["measured"]["lists"]["seconds"][0]
    assert run["predicted_over_measured"] == pytest.approx(ratio)
    assert "from the measured time" in fringebench("plan", CORRELATOR, *SMALL, "--run").stdout


def test_the_planned_imager_matches_numpy(tmp_path):
    side, lam = 80, 300_000
    sizes = sets(BANDS=3, CHANNELS=4, STATIONS=6, SOURCES=3, SUPPORT=1, SIDE=side)
    plan(IMAGING, *sizes, "--cores=2", "--run", "--repetitions=1", "--out", tmp_path / "cube.h5")
    with h5py.File(tmp_path / "cube.h5") as file:
        data = {name: file[name][()] for name in file}
    assert data["image"].shape == (3, side, side)
    for image, frequency_hz in zip(data["image"], data["frequency_hz"], strict=True):
        uvw = (data["uvw_m"][:, None] * frequency_hz[:, None] / 299792458).reshape(-1, 3)
        values = np.exp(-2j * np.pi * uvw @ data["directions"].T).sum(axis=1)
        x, y = (np.floor(uvw[:, :2] * side / lam + 0.5).astype(int) + side // 2).T
        grid = np.zeros((side, side), complex)
        np.add.at(grid, (y, x), values)
        expected = np.fft.fftshift(np.fft.ifft2(np.fft.ifftshift(grid))).real
        assert np.abs(image - expected).max() < 1e-9 * np.abs(expected).max()


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_without_a_device_a_gpu_plan_runs_on_cores_and_says_so(tmp_path):
    machine = save(tmp_path, ON_GPU, "machine.toml")
    done = fringebench("plan", CORRELATOR, *SMALL, "--machine", machine, "--run", "--json")
    run = json.loads(done.stdout)["run"]
    assert "run their CPU variants" in done.stderr
    assert (run["ran_on_gpu"], run["predicted_over_measured"]) == (False, None)


@pytest.fixture(scope="module")
def costs(tmp_path_factory, quickly):
    folder = tmp_path_factory.mktemp("costs") / "correlator"
    sizes = sets(precision="f32", fft=32, blocks=72, stations=4)
    fringebench("run", "correlator", *sizes, *quickly, "--out", folder)
    return folder


MEASURED = [CORRELATOR, *SMALL, "--set=NUM_ANT=4"]


def test_records_give_the_times_of_the_stages(costs):
    [measured] = records_in(costs)
    answer = plan(*MEASURED, "--costs", costs.parent)
    # An iteration has half of the record's blocks, and one core does all of its stages.
    for cost in answer["costs"]:
        firings = answer["repetition_vector"][cost["actor"]]
        measured_ns = 1e9 * measured["counters"][cost["actor"] + "_seconds"]["value"]
        assert cost["ns"] == pytest.approx(measured_ns / 2 / firings, abs=0.51)
        assert cost["source"] == f"{costs} (point {measured['point']})"
    assert len(answer["costs"]) == 9
    total = sum(c["ns"] * answer["repetition_vector"][c["actor"]] for c in answer["costs"])
    assert answer["schedule"]["predicted_time"] == total


def test_a_recording_gets_its_own_times_for_reading(tmp_path, quickly):
    vdif, words, _ = record(tmp_path, Recorder())
    sizes = sets(precision="f32", fft=32, blocks=8, stations=5, delays="false")
    fringebench("run", "correlator", *sizes, *quickly, "--out", tmp_path / "costs")
    answer = plan(CORRELATOR, *SMALL, "--costs", tmp_path, "--vdif", vdif, *words, "--run")
    sources = {cost["actor"]: cost["source"] for cost in answer["costs"]}
    assert sources["read"] == sources["unpack"] == "measured here"
    assert sources["fft"].startswith(str(tmp_path))
    assert sources["fringe_rotation"] == "no work"


def test_a_machine_file_comes_before_the_records(tmp_path, costs):
    machine = save(tmp_path, '[cpu_ns]\nread = 1e12\n"*" = 1e14\n', "machine.toml")
    time = plan(*MEASURED, "--costs", costs, "--machine", machine)["schedule"]["predicted_time"]
    assert 1e12 < time < 2e12


def test_records_of_a_gpu_give_its_time_and_its_link(tmp_path, costs):
    moved = {"uploaded_bytes": 3e9, "downloaded_bytes": 1e9}
    moved |= {"upload_seconds": 1.5e-6, "download_seconds": 0.5e-6}
    [measured] = records_in(costs)
    counter = measured["counters"]["fft_seconds"]
    invented = measured | {
        "kernel": "xengine",
        "variant": "cuda-tiles",
        "params": {"precision": "f32", "streams": 4, "threads": 1},
        "items": 10 * 4 * 16 * 12,
        "seconds": [1e-8, 2e-8, 9e-8],
        "counters": {name: counter | {"value": value} for name, value in moved.items()},
    }
    save(tmp_path, json.dumps(invented), "records.jsonl")
    answer = plan(*MEASURED, "--costs", costs, "--costs", tmp_path, "--gpus=1")
    [task] = answer["schedule"]["mapping"]["gpu0"]
    assert answer["clusters"][task["cluster"]]["actors"] == ["cross_multiply"]
    assert task["finish"] - task["start"] == 3 * 2


def test_a_missing_record_is_named_with_the_command_that_makes_it(tmp_path, costs, quickly):
    assert "'cross_multiply' on a GPU" in refusal("plan", *MEASURED, "--costs", costs, "--gpus=1")
    assert "--set stations=8" in refusal("plan", CORRELATOR, *SMALL, "--costs", costs)
    words = [IMAGING, *sets(STATIONS=4, CHANNELS=2, SUPPORT=3, SIDE=96), "--costs", tmp_path]
    shutil.copytree(costs, tmp_path / "other")
    for actor in "predict", "grid", "fft":
        message = refusal("plan", *words)
        assert f"'{actor}' on a core" in message
        fringebench(*message.split("`")[1].split()[1:-1], tmp_path / actor, *quickly)
    assert plan(*words)["schedule"]["predicted_time"] > 0


def succeeds(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=ENVIRONMENT)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(is_sanitized(), reason="a second link under the sanitizers is too slow")
def test_the_emitted_program_gives_the_result_of_correlate(tmp_path):
    vdif, words, expected = record(tmp_path, Recorder(), 1e6)
    source, build = tmp_path / "a program", tmp_path / "build"
    plan(CORRELATOR, *SMALL, "--set=NUM_ANT=5", "--cores=3", "--emit", source)
    succeeds("cmake", "-S", source, "-B", build)
    succeeds("cmake", "--build", build)
    succeeds(build / "planned", *words, "--out", tmp_path / "planned.h5", vdif)
    assert_holds(tmp_path / "planned.h5", expected)
    fringebench("correlate", "--fft=32", *words, "--out", tmp_path / "plain.h5", vdif)
    with h5py.File(tmp_path / "plain.h5") as file:
        assert_holds(tmp_path / "planned.h5", file["vis"][()] @ [1, 1j])
    twice = [build / "planned", "--rate=32000", "--out", tmp_path / "no.h5", vdif, vdif]
    done = subprocess.run(twice, capture_output=True, text=True)
    assert (done.returncode, "has 10 streams" in done.stderr) == (2, True)


@pytest.mark.skipif(not has_cuda(), reason="built without CUDA")
def test_the_emitted_cuda_compiles(tmp_path):
    plan(CORRELATOR, "--machine", save(tmp_path, ON_GPU, "machine.toml"), "--emit", tmp_path)
    [source] = tmp_path.glob("*.cu")
    assert source.name in (tmp_path / "CMakeLists.txt").read_text()
    cache = (BUILD / "CMakeCache.txt").read_text()
    nvcc = cache.split("CUDAToolkit_NVCC_EXECUTABLE:FILEPATH=")[1].split("\n")[0]
    succeeds(nvcc, "-std=c++17", "-I", BUILD / "include", "-c", source, "-o", tmp_path / "a.o")


def test_emit_replaces_only_its_own_files(tmp_path):
    for _ in range(2):
        plan(CORRELATOR, *SMALL, "--emit", tmp_path)
    save(tmp_path, "mine", "main.cpp")
    assert "not a file from --emit" in refusal("plan", CORRELATOR, *SMALL, "--emit", tmp_path)
    assert (tmp_path / "main.cpp").read_text() == "mine"


EDITS = {
    "need the rates 1 and 4": ('kind="input" expr="SLICES"', 'kind="input" expr="2 * SLICES"'),
    "no kernel uses FIFO": ('"accumulate"', '"sum"'),
    "'spare' has no kernel": ("</graph>", node("spare") + "</graph>"),
    "need the parameter BITS": ('"BITS"', '"WIDTH"'),
    "unknown pipeline 'corelator'": ('bench">correlator', 'bench">corelator'),
}


@pytest.mark.parametrize("cause", EDITS)
def test_a_graph_that_the_kernels_do_not_fit_is_refused(tmp_path, cause):
    path = save(tmp_path, CORRELATOR.read_text().replace(*EDITS[cause]))
    assert cause in refusal("plan", path, "--run")


def test_bad_requests_are_refused(tmp_path):
    vdif, words, _ = record(tmp_path, Recorder(), 1e6)
    given = [CORRELATOR, "--run", "--vdif", vdif]
    no_kernel = save(tmp_path, ON_GPU.replace("cross_multiply", "read"), "read.toml")
    two = save(tmp_path, ON_GPU + "[gpu_link]\nlatency_ns=0\nbytes_per_second=1", "two.toml")
    save(tmp_path, "{}\n", "broken/records.jsonl")
    for cause, request in {
        "have no kernels": [save(tmp_path, pi(node("a"))), "--run"],
        "belong to --run": [CORRELATOR, "--out", tmp_path / "out.h5"],
        "holds no records.jsonl": [CORRELATOR, "--costs", tmp_path / "absent"],
        "records.jsonl:1": [CORRELATOR, "--costs", tmp_path / "broken"],
        "an even one": [CORRELATOR, "--set=FFT_SIZE=33"],
        "FIFOs of this plan": [CORRELATOR, *sets(SLICES=2**19, NUM_FFTS=2**40), "--run"],
        "the input makes it 5": [*given, *words, "--set=NUM_ANT=4"],
        "has 3200 samples": [*given, *words, "--set=FFT_SIZE=4096"],
        "belong together": [*given, *words[:4]],
        "for each stream (10)": [*given, *words, "--vdif", vdif],
        "would be overwritten": [*given, *words, "--out", vdif],
        "'read' has no CUDA variant": [CORRELATOR, "--run", "--machine", no_kernel],
        "use one device": [CORRELATOR, "--run", "--machine", two, "--gpus=2"],
    }.items():
        assert cause in refusal("plan", *request)
    limited = fringebench(
        "plan", CORRELATOR, *SMALL, "--run", "--cores=2", status=2, env={"OMP_THREAD_LIMIT": "1"}
    )
    assert "needs 2 threads" in limited.stderr
