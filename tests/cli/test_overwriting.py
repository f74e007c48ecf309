"""A command replaces its own kind of output, the rest only with --force, and never an input."""

import os
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from observations import Observation, read, write
from oracle import Field
from program import ROOT, fringebench, needs, refusal
from recordings import Recorder

CONVERTED = ROOT / "tests/released/8bb8a02/vis.h5"
FIELD = ["--theta", 0.02, "--lambda", 12000]
SNAPSHOT = ["generate", "snapshot", "--stations", 2, "--out", "."]
# The command, and the output that is tried.
COMMANDS = {
    "grid": (["image", *FIELD, "in.h5", "--grid", "out"], "out"),
    "raw": (["image", *FIELD, "in.h5", "--image", "out"], "out"),
    "fits": (["image", *FIELD, "in.h5", "--image", "out.fits"], "out.fits"),
    "png": (["image", *FIELD, "in.h5", "--image", "out.png"], "out.png"),
    "degrid": (["degrid", *FIELD, "--grid", "ones", "in.h5", "--out", "out.h5"], "out.h5"),
    "predict": (["predict", "--sky", "sky.txt", "in.h5", "--out", "out.h5"], "out.h5"),
    "correlate": (
        ["correlate", "--fft", 16, "--rate", 32000, "a.vdif", "--out", "out.h5"],
        "out.h5",
    ),
    "snapshot": (SNAPSHOT, "vis.h5"),
    "akern": (SNAPSHOT, "akern.h5"),
    "wkern": (["generate", "wkern", "--for", "in.h5", "--theta", 0.02], "wkern.h5"),
    "tune": (
        [
            "tune",
            "psv",
            "--set=sources=2",
            "--variant=reference",
            "--set=rows=2",
            "--out",
            "out.toml",
        ],
        "out.toml",
    ),
}
LIBRARIES = {"fits": needs("cfitsio"), "png": needs("libpng")}


@pytest.fixture
def home(tmp_path):
    shutil.copy(CONVERTED, tmp_path / "in.h5")
    np.ones((240, 240), complex).tofile(tmp_path / "ones")
    (tmp_path / "sky.txt").write_text("format = Name, Type, Ra, Dec, I\ns, POINT, 1deg, 2deg, 1\n")
    recorder = Recorder()
    frames = recorder.frames(recorder.codes(np.random.default_rng(1), 2))
    (tmp_path / "a.vdif").write_bytes(b"".join(frames))
    return tmp_path


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=LIBRARIES.get(name, ())) for name in COMMANDS]
)
def test_only_its_own_kind_is_replaced_and_the_rest_refused(home, name):
    words, out = COMMANDS[name][0], home / COMMANDS[name][1]
    users = Observation.random(home / "users", Field(0.08, 2000)).folder
    (users / "out.toml").write_text('kernel = "psv"\n')
    precious = (users / (out.name if (users / out.name).exists() else "vis.h5")).read_bytes()
    out.write_bytes(precious)
    assert "--force" in refusal(*words, cwd=home)
    assert out.read_bytes() == precious

    fringebench(*words, "--force", cwd=home)
    assert out.read_bytes() != precious
    fringebench(*words, cwd=home)
    out.chmod(0o444)
    assert "read-only" in refusal(*words, cwd=home)


def test_a_glob_after_out_is_refused_and_costs_no_recording(home):
    before = (home / "a.vdif").read_bytes()
    shutil.copy(home / "a.vdif", home / "b.vdif")
    refusal("correlate", "--fft", 16, "--rate", 32000, "--out", "a.vdif", "b.vdif", cwd=home)
    assert (home / "a.vdif").read_bytes() == before


def test_a_snapshot_is_refused_the_place_of_a_converted_observation(home):
    shutil.copy(CONVERTED, home / "vis.h5")
    assert "not a generated snapshot" in refusal(*SNAPSHOT, cwd=home)
    assert not (home / "quick.h5").exists()


def test_an_input_is_refused_by_any_name_even_with_force(home):
    (home / "soft").symlink_to("in.h5")
    os.link(home / "in.h5", home / "hard")
    with h5py.File(home / "linking.h5", "w") as file:
        file["vis"] = h5py.ExternalLink("in.h5", "/vis")
    for source, out in [("in.h5", "soft"), ("in.h5", "hard"), ("linking.h5", "in.h5")]:
        assert "is an input" in refusal(
            "image", *FIELD, source, "--image", out, "--force", cwd=home
        )
    assert (home / "in.h5").read_bytes() == CONVERTED.read_bytes()


def test_a_model_of_format_1_is_replaced_and_swapped_arguments_are_refused(home):
    datasets = read(home / "in.h5")
    write(home / "out.h5", {k: v * 2 if k.endswith("/vis") else v for k, v in datasets.items()})
    fringebench(*COMMANDS["predict"][0], cwd=home)
    (home / "in.h5").touch()
    assert "--force" in refusal("predict", "--sky", "sky.txt", "out.h5", "--out", "in.h5", cwd=home)


def test_what_a_killed_command_left_is_removed(home):
    ended = subprocess.Popen(["true"])
    ended.wait()
    left, in_use = (home / f".out.{pid}.part" for pid in (ended.pid, os.getpid()))
    for path in (left, in_use):
        path.write_text("half")
    fringebench(*COMMANDS["raw"][0], cwd=home)
    assert (left.exists(), in_use.exists()) == (False, True)


def test_tune_says_what_it_left_out(home):
    words = ["tune", "gridding", "--set=stations=2", "--variant=reference,low-rank"]
    words += ["--set=theta=0.001", "--set=method=simple", "--set=channels=1"]
    assert "need --max-error: low-rank" in fringebench(*words, cwd=home).stdout
