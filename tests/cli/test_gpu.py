"""What users see of the CUDA variants, with and without a toolkit or a GPU."""

import json
import shutil

import pytest
from program import fringebench, has_cuda, has_gpu, listing, records_in, refusal

TINY = ["--set", "stations=4", "--set", "support=5"]
without_gpu = pytest.mark.skipif(not has_cuda() or has_gpu(), reason="needs CUDA and no GPU")


@without_gpu
def test_without_a_gpu_a_variant_is_skipped_with_the_reason(tmp_path, quickly):
    fringebench("run", "gridding", "--variant=cuda-columns", *TINY, *quickly, "--out", tmp_path)
    (record,) = records_in(tmp_path)
    assert record["status"] == "skipped"
    assert "there is no GPU" in record["reason"]
    assert record["seconds"] == []
    assert record["ceiling_flops_per_second"] is None
    assert json.loads((tmp_path / "machine.json").read_text())["gpu"]["reason"] == record["reason"]


@without_gpu
@pytest.mark.parametrize("choice", [["--variant", "cuda-columns"], ["--fft", "cuda"]])
def test_without_a_gpu_image_refuses_and_writes_nothing(tmp_path, observation, choice):
    field = ["--theta", observation.field.theta, "--lambda", observation.field.lam]
    files = ["--image", tmp_path / "image", observation.folder / "vis.h5"]
    assert "there is no GPU" in refusal("image", *field, *choice, *files)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(has_cuda(), reason="needs a build without CUDA")
def test_without_a_toolkit_the_variants_are_said_to_be_left_out(tmp_path):
    reasons = {entry["name"]: entry["reason"] for entry in listing()["unavailable"]}
    assert "no CUDA toolkit" in reasons["CUDA"]
    assert "no CUDA toolkit" in refusal("run", "gridding", "--variant=cuda-aw", "--out", tmp_path)


def test_a_folder_that_says_nothing_of_a_gpu_still_resumes_and_reports(study, tmp_path):
    folder = shutil.copytree(study.folder, tmp_path / "results")
    machine = json.loads((folder / "machine.json").read_text())
    del machine["gpu"]
    (folder / "machine.json").write_text(json.dumps(machine))
    assert "holds 8 of the 8 points" in fringebench(*study.words, "--out", folder).stderr
    fringebench("report", folder, "--out", tmp_path / "report")
    assert "Roofline in f64" in (tmp_path / "report" / "index.html").read_text()
