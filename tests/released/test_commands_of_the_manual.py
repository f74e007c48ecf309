"""Types a release's documented commands, in order, on small stand-ins for their files."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from graphs import pi
from launcher import mpirun
from measurement_sets import make_set
from program import (
    BUILD,
    ENVIRONMENT,
    PROGRAM,
    ROOT,
    fringebench,
    has_cuda,
    has_gpu,
    needs,
    needs_valgrind,
)
from recordings import Recorder

RELEASED = ROOT / "tests/released/8bb8a02"
# By the start of the command, with the reason.
NOT_TYPED = {
    "export ": "the test sets the environment",
    "scp ": "it needs another host",
    "ssh ": "it needs another host",
    "cp row_bands.cpp kernels": "it changes the checkout",
    "build/bin/fringebench run gridding --variant reference,row-bands": "it needs that change",
    "tools/perf-check main": "it builds another revision",
    "tools/perf-check --counts main": "it builds another revision",
    "tools/with-slurm": "test_slurm.py starts it",
    "fringebench study": "test_study_tools.py runs it on small sweeps",
    "fringebench generate snapshot --out DIR [": "it is a synopsis",
    "jq ": "it is no command of the product",
}
GRAPH = '<node id="N" kind="param" expr="1"/><node id="only" kind="actor"/>'
# Only sizes and places change. Sweeps of full size are resolved and listed, but not measured.
SMALLER = [
    (r"^make( [a-z-]+)?( && .*)?$", rf"make --dry-run -C {ROOT}\1"),
    (r"\$PBS_ARRAY_INDEX", "1"),
    ("tile --slurm", "array --slurm"),
    (r"^fringebench sweep .*", r"\g<0> --dry-run"),
    (r"^mpirun -n (\d)", lambda found: " ".join(mpirun(found[1]))),
    (r"snapshot --stations 64", "snapshot --layout LOWBD2.csv"),
    (r"stations=\d+ (?!--assume)", "stations=4 "),
    (r"run gridding (?!.*(stations|--data))", "run gridding --set stations=4 "),
    (r"run (fft|psv|streaming|calibration) .*all.*|run streaming .*", r"\g<0> --dry-run"),
    (r"(lambda[ =])300000", r"\g<1>3000"),
    (r"(theta[ =])T(.*lambda[ =])L", r"\g<1>0.08\g<2>3000"),
    (r"--variant all --out runs/mine", "--variant reference --out runs/mine"),
    (r"(wkern --for mine/vis.h5)", r"\1 --theta 0.08"),
    (r"--budget 60", "--budget 2"),
    (r"fringebench (run|reproduce) .*?--out \S+", r"\g<0> --ceilings ceilings.json"),
    (r"^tools/perf-check", f"{ROOT}/tools/perf-check --ceilings ceilings.json"),
    (r"fringebench (run|reproduce) (?!.*--counters).*", r"\g<0> --counters none"),
    (r"-O3", "-O0"),
    (r"PREFIX\b(?!_)", str(BUILD)),
]


def lay_out(folder, ceilings):
    for name in ("include", "params"):
        (folder / name).symlink_to(ROOT / name)
    (folder / "build").symlink_to(BUILD)
    shutil.copy(ceilings, folder / "ceilings.json")
    shutil.copy(RELEASED / "row_bands.cpp.txt", folder / "row_bands.cpp")
    shutil.copy(BUILD / "plugins/libguide_example.so", folder / "libmine.so")
    (folder / "LOWBD2.csv").write_text("0,0,0\n90,10,0\n-40,200,1\n300,-80,2\n")
    fringebench("generate", "snapshot", "--layout", folder / "LOWBD2.csv", "--out", folder / "data")
    for name in ("tile", "node-a", "node-b", "before", "after", "calibration"):
        shutil.copytree(RELEASED / "psv", folder / "runs" / name)
    shutil.copytree(ROOT / "results/correlator-models", folder / "runs/models")
    (folder / "observations.md").write_text("## Findings\nIt works.\n")
    (folder / "my-sweeps").mkdir()
    shutil.copy(ROOT / ".ci/counts/psv.toml", folder / "my-sweeps")
    make_set(folder / "OBS.ms", [[1e8, 1.1e8]])
    (folder / "graph.pi").write_text(pi(GRAPH))
    (folder / "node.toml").write_text('cores = 2\n[cpu_ns]\n"*" = 500\n')

    rng = np.random.default_rng(1)
    recorder = Recorder(states_rate=True, samples_per_frame=3200, frames_per_second=10_000)
    for name in ("a", "b", "c", "eight-threads"):
        frames = recorder.frames(recorder.codes(rng, 8))
        (folder / f"{name}.vdif").write_bytes(b"".join(frames))
    (folder / "delays.txt").write_text("0 0 0\n1e-7 0 0\n2e-7 0 0\n")
    (folder / "other").mkdir()
    recorder = Recorder(
        channels=4, is_complex=True, samples_per_frame=625, frames_per_second=625, bits=8
    )
    frames = recorder.frames(recorder.codes(rng, 2))
    (folder / "other/channelised.vdif").write_bytes(b"".join(frames))


@pytest.mark.skipif(not os.environ.get("FRINGE_EXHAUSTIVE"), reason="it needs EXHAUSTIVE=1")
@needs("MPI", "casacore", "cfitsio", "OpenBLAS")
@needs_valgrind
def test_every_command_still_works(tmp_path, ceilings):
    lay_out(tmp_path, ceilings)
    path = f"{PROGRAM.parent}:{os.environ['PATH']}"
    env = ENVIRONMENT | {"PATH": path, "BUILD": str(BUILD), "MAKEFLAGS": ""}
    failures = []
    for line in (RELEASED / "commands.txt").read_text().splitlines():
        lacks_gpu = not has_gpu() if " image " in line else not has_cuda()
        if line.startswith(tuple(NOT_TYPED)) or ("cuda" in line and lacks_gpu):
            continue
        for pattern, smaller in SMALLER:
            line = re.sub(pattern, smaller, line)
        # The manual's pages use these names for different things.
        line = line.replace(" channelised.vdif", " other/channelised.vdif")
        if line == "mkdir mine":
            shutil.rmtree(tmp_path / "mine")
        for name in ("vis.h5", "wkern.h5", "akern.h5"):
            shutil.copy(tmp_path / "data" / name, tmp_path)
        if "--out vis.h5" in line:
            (tmp_path / "vis.h5").unlink()
        done = subprocess.run(
            line, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
        )
        # One run on each side leaves `compare` undecided, and it may find a slow spell.
        if done.returncode not in ((0, 1, 3) if " compare " in line else (0,)):
            failures.append(f"{line}\n{done.stdout[-500:]}{done.stderr[-500:]}")
    assert not failures, "\n".join(failures)
