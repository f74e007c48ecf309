"""Gridding on several ranks, under mpirun and as measured variants."""

import json
import os
import re
import shutil
import subprocess
import time
from itertools import product
from pathlib import Path

import numpy as np
import oracle
import pytest
from launcher import messages_in, mpirun, needs_mpi
from observations import (
    METHODS,
    SHARED_FIELDS,
    Observation,
    random_visibilities,
    read,
    samples_in,
    write,
)
from oracle import error
from program import (
    ENVIRONMENT,
    PROGRAM,
    TOLERANCE,
    command,
    fringebench,
    listing,
    plugin,
    records_in,
    refusal,
    sampled,
)

EXACT = TOLERANCE["f64"]
VARIANTS = ["mpi-baselines", "mpi-regions"]
FAULTY = ["--plugin", plugin("faulty_ranks")]
each_variant = pytest.mark.parametrize("variant", VARIANTS)
pytestmark = needs_mpi


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Fault:
    """The environment that makes one rank go wrong, and the processes that were started."""

    def __init__(self, folder, rank):
        self.folder = folder / "pids"
        self.folder.mkdir()
        self.env = {"FRINGE_PIDS": str(self.folder), "FRINGE_FAULTY_RANK": str(rank)}

    def pids(self):
        return [path.name for path in self.folder.iterdir()]

    def assert_all_end(self):
        assert self.pids()
        eventually(lambda: not any(map(is_running, self.pids())))


@pytest.mark.parametrize(
    ("variant", "name", "method", "ranks"),
    sampled(product(VARIANTS, SHARED_FIELDS, METHODS), [(3,), (4,), (1,)]),
)
def test_matches_the_reference_answers(image, variant, name, method, ranks):
    case = Observation.with_answers(name)

    def imaged(*words):
        return image(*case.flags(method), "--variant", variant, *words, under=mpirun(ranks))

    result = imaged("-N", 2, case.vis)
    assert error(result.grid, case.answer(f"vis/{method}/grid")) < EXACT
    assert error(result.image, case.answer(f"vis/{method}/image")) < EXACT
    assert result.stdout.count(f"{len(case.samples())} visibilities on a") == 1
    assert (f"on {ranks} ranks x 2 threads" in result.stdout) == (ranks > 1)
    assert error(imaged(case.folder / "quick.h5").grid, case.answer(f"quick/{method}/grid")) < EXACT
    if method == "w":
        assert error(imaged("--psf", case.vis).grid, case.answer("vis/w-psf/grid")) < EXACT


@pytest.mark.parametrize(
    "flags",
    [
        "--variant default",
        "--variant reference --set precision=f32",
        "--variant mpi-baselines --batch 25",
        "--variant mpi-regions --batch 25 --set placement=spread",
    ],
)
def test_any_gridder_and_batches(image, observation, flags):
    result = image(*observation.flags("aw"), *flags.split(), observation.vis, under=mpirun(3))
    limit = TOLERANCE["f32" if "f32" in flags else "f64"]
    assert error(result.grid, observation.oracle_grid("aw")) < limit


@each_variant
@pytest.mark.parametrize("antennas", [2, 26])
def test_fewer_visibilities_than_ranks_and_many_antennas(
    image, observation, tmp_path, variant, antennas
):
    datasets = random_visibilities(np.random.default_rng(4), observation.field, range(antennas))
    datasets["vis/0/1/vis"].flat[2:] = np.nan
    samples = samples_in(datasets)
    kept = samples.where(np.isfinite(samples.value))
    path = write(tmp_path / "vis.h5", datasets)
    result = image(*observation.flags("w"), "--variant", variant, path, under=mpirun(3))
    assert (
        error(result.grid, oracle.grid_of(kept, observation.field, observation.method("w"))) < EXACT
    )
    assert result.stderr.count(f"dropped {len(samples) - len(kept)} non-finite") == 1


def test_regions_share_even_one_cell_evenly(image, tmp_path):
    datasets = {"uvw": np.ones((100, 3)), "vis": np.ones((100, 1), complex), "frequency": [1e8]}
    path = write(tmp_path / "vis.h5", {f"vis/0/1/{name}": v for name, v in datasets.items()})
    result = image("--theta", 1, "--lambda", 64, "--variant", "mpi-regions", path, under=mpirun(4))
    assert re.search(r"largest_rank_visibilities +25 ", result.stdout)
    assert result.grid[32, 32] == pytest.approx(2)


def test_bad_input_in_one_part_gets_one_message(observation, tmp_path):
    datasets = read(observation.vis)
    datasets["vis/0/2/uvw"] = np.zeros((2, 2))
    path = write(tmp_path / "vis.h5", datasets)
    words = ["image", *observation.flags("w"), "--grid", tmp_path / "grid"]
    for more, expected in [
        ([path], "rank 1: .*/vis/0/2/uvw: has shape 2 x 2"),
        (["--min-bl", 50, observation.vis], "no usable visibilities"),
        (["--image", tmp_path / "absent/image", observation.vis], "does not exist"),
        (["--lamda", 1, observation.vis], "did you mean"),
    ]:
        (message,) = messages_in(fringebench(*words, *more, under=mpirun(3), status=2))
        assert re.search(expected, message)
    assert list(tmp_path.iterdir()) == [path]


def test_image_takes_its_ranks_only_from_mpirun(observation):
    words = ["image", *observation.flags("w"), "--variant", "mpi-regions", observation.vis]
    assert "mpirun -n 3" in refusal(*words, "--set", "ranks=3")


@pytest.mark.parametrize(
    ("name", "rank", "status", "message"),
    [
        ("throws", 1, 1, "fringebench: rank 1: out of ideas"),
        ("crashes", 0, 139, "signal 11"),
        ("exits", 2, 1, "rank 2"),
        ("hangs", 1, 1, "has waited 5 s for rank 1"),
    ],
)
def test_a_faulty_rank_ends_image(observation, tmp_path, name, rank, status, message):
    fault = Fault(tmp_path, rank)
    words = ["image", *FAULTY, *observation.flags("w"), "--variant", f"inner-{name}"]
    words += ["--timeout", 5 if name == "hangs" else 100, "--grid", tmp_path / "grid"]
    done = fringebench(*words, observation.vis, under=mpirun(3), status=status, env=fault.env)
    assert message in done.stderr
    assert list(tmp_path.iterdir()) == [fault.folder]
    fault.assert_all_end()


@pytest.fixture
def run(tmp_path, observation, quickly):
    def records(variants, *words, **options):
        words = ["--variant", ",".join(variants), *observation.data_flags(), *words, *quickly]
        fringebench("run", "gridding", *words, "--out", tmp_path / "out", **options)
        return records_in(tmp_path / "out")

    return records


def test_records(run, observation, ceilings):
    records = run(VARIANTS, "--set", "ranks=1,3", "--set", "method=w,aw", "--set", "arrival=time")
    roofs = json.loads(ceilings.read_text())["ceilings"]["fma"]
    count = len(observation.samples())
    assert len(records) == 8
    for record in records:
        ranks = record["params"]["ranks"]
        counters = {name: counter["value"] for name, counter in record["counters"].items()}
        assert (record["status"], record["checked_fraction"]) == ("ok", 1)
        assert (record["items"], record["flops"]) == (count, 8 * 49 * count)
        assert record["threads_used"] == len(record["cpus"]) == ranks
        assert record["ceiling_flops_per_second"] == max(
            roof["flops_per_second"]
            for roof in roofs
            if roof["precision"] == "f64" and roof["threads"] <= ranks
        )
        assert (counters["communication_bytes"] > 0) == (ranks > 1)
        assert counters["communication_seconds"] > 0
        assert count / ranks <= counters["largest_rank_visibilities"] < 1.5 * count / ranks


def test_only_occupied_tiles_travel(tmp_path, quickly):
    words = ["--set=stations=6", "--set=support=3", "--set=oversampling=2", "--set=threads=2"]
    words += ["--set=ranks=4", "--set=precision=f32", "--variant", ",".join(VARIANTS)]
    fringebench("run", "gridding", *words, *quickly, "--out", tmp_path)
    for record in records_in(tmp_path):
        assert (record["status"], record["threads_used"]) == ("ok", 8)
        assert 0 < record["counters"]["communication_bytes"]["value"] < 8 * 24000**2 / 100


def test_run_under_mpirun_measures_with_its_ranks(run):
    (record,) = run(["mpi-baselines"], under=mpirun(4))
    assert (record["status"], record["params"]["ranks"]) == ("ok", 4)
    assert len(set(record["cpus"])) == min(4, len(os.sched_getaffinity(0)))


def test_other_commands_run_once_under_mpirun():
    assert json.loads(fringebench("list", "--json", under=mpirun(3)).stdout) == listing()
    done = fringebench("run", "gridding", "--dry-run", under=mpirun(2))
    assert done.stdout.count("\n") == done.stderr.count("no variant uses MPI") == 1


@pytest.mark.parametrize(
    ("name", "flags", "reason"),
    [
        ("idles", "", "error 1 is above"),
        ("throws", "", "rank 1: threw an exception: out of ideas"),
        ("crashes", "", "a rank crashed with signal 11"),
        ("exits", "", "before it had finished"),
        ("hangs", "--timeout 5", "timed out after 5 s"),
        ("hogs-memory", "--max-memory 800M", "exceeded the memory limit"),
    ],
)
def test_a_faulty_rank_fails_its_point(run, tmp_path, name, flags, reason):
    fault = Fault(tmp_path, 1)
    (record,) = run([f"rank-{name}"], *FAULTY, *flags.split(), status=1, env=fault.env)
    assert record["status"] == ("wrong" if name == "idles" else "failed")
    assert reason in record["reason"]
    assert [is_running(pid) for pid in fault.pids()] == [False, False]


def test_the_ranks_end_with_their_supervisor(tmp_path, observation, quickly):
    fault = Fault(tmp_path, 1)
    words = [*FAULTY, "--variant", "rank-hangs", *observation.data_flags(), *quickly]
    words = command("run", "gridding", *words, "--out", tmp_path / "out")
    with subprocess.Popen(words, env=ENVIRONMENT | fault.env) as supervisor:
        try:
            eventually(lambda: len(fault.pids()) == 2)
        finally:
            supervisor.kill()
    fault.assert_all_end()


def test_without_its_module_the_program_says_so_and_runs_as_one_rank(
    tmp_path, observation, quickly
):
    (tmp_path / "bin").mkdir()
    alone = shutil.copy(PROGRAM, tmp_path / "bin")

    def output(*words):
        words = [str(word) for word in words]
        done = subprocess.run(words, capture_output=True, text=True, env=ENVIRONMENT, timeout=300)
        return done.stdout + done.stderr

    assert re.search("MPI: .*mpi.so is missing", output(alone, "list"))
    assert "cannot use MPI" in output(*mpirun(2), alone, "image", *observation.flags("w"), "x.h5")
    words = ["--variant", "mpi-regions", "--set", "ranks=1,2", *observation.data_flags(), *quickly]
    output(alone, "run", "gridding", *words, "--out", tmp_path / "out")
    assert [record["status"] for record in records_in(tmp_path / "out")] == ["ok", "skipped"]
