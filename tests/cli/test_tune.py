"""`tune`, and the commands that take its file. Nothing here depends on which point is fastest."""

import tomllib

import pytest
from program import fringebench, plugin, records_in, refusal

SMALL = ["--set=antennas=4", "--set=beams=2", "--set=samples=50", "--set=block=16"]


def test_a_tuned_file_drives_image_and_sweep(observation, tmp_path, quickly):
    fixed = ["--variant=reference", "--set=threads=1", "--max-error=1e-12"]
    fringebench("tune", "gridding", *observation.data_flags(), *fixed, cwd=tmp_path)
    (path,) = tmp_path.iterdir()
    saved = tomllib.loads(path.read_text())
    assert saved["variants"] == ["reference"]
    assert saved["params"]["precision"] == "f64"
    fringebench("sweep", path, *quickly, "--out", tmp_path / "again")
    assert [record["status"] for record in records_in(tmp_path / "again")] == ["ok"]
    words = ["--theta=0.05", "--lambda=2000", "--tuned", path, observation.folder / "vis.h5"]
    done = fringebench("image", *words)
    assert "by reference" in done.stdout
    assert "not tuned for the method simple" in done.stderr
    assert "leave --variant out" in refusal("image", *words, "--variant=default")
    assert "`tune degridding`" in refusal("degrid", *words, "--grid=g", "--out", tmp_path / "o.h5")


def test_a_default_that_can_use_mpi_is_tuned_on_one_rank(observation, tmp_path):
    sizes = ["--set=precision=f32", "--set=threads=1", "--set=epsilon=1e-2", "--budget=5"]
    words = [*observation.data_flags(), "--variant=default", *sizes]
    fringebench("tune", "wide-field", *words, "--out", tmp_path / "t.toml")
    saved = tomllib.loads((tmp_path / "t.toml").read_text())
    assert (saved["variants"], saved["params"].get("ranks", 1)) == (["w-towers"], 1)


def test_options_override_a_tuned_file(observation, tmp_path):
    path = tmp_path / "tuned.toml"
    path.write_text('kernel = "gridding"\nvariants = "sorted-buckets"\n[params]\ntile = 3')
    words = [
        "image",
        "--theta=0.05",
        "--lambda=2000",
        "--tuned",
        path,
        observation.folder / "vis.h5",
    ]
    assert "tuned.toml:4" in refusal(*words)
    path.write_text(path.read_text().replace("tile = 3", 'precision = "i8"'))
    assert "no precision i8" in refusal(*words)
    fringebench(*words, "--set=precision=f32")


def test_a_kernel_from_a_plugin_is_tuned(tmp_path):
    words = ["--plugin", plugin("beamformer"), "--variant=blocked", "--set=threads=1", *SMALL]
    fringebench("tune", "beamformer", *words, "--out", tmp_path / "t.toml")
    assert tomllib.loads((tmp_path / "t.toml").read_text())["params"]["block"] == 16


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--budget=0"], "--budget must be"),
        (["--budget=1e-6", "--set=stations=4"], "the inputs took the whole budget"),
        (["--max-error=-1"], "--max-error must be"),
        (["--set=threads=1,2"], "give one value"),
        (["--variant=mpi-reduce"], "variant"),
        (["--out=vis.h5"], "ends in .toml"),
    ],
)
def test_a_bad_request_is_refused_and_leaves_nothing(tmp_path, words, message):
    assert message in refusal("tune", "gridding", *words, cwd=tmp_path)
    assert not list(tmp_path.iterdir())
