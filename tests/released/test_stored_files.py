"""What users stored with a release opens whole, and their plug-ins compile unchanged."""

import csv
import json
import shutil
import subprocess

import numpy as np
import pytest
from observations import read
from program import ROOT, fringebench, is_sanitized, listing, records_in

RELEASED = ROOT / "tests/released/8bb8a02"
FIELD = ["--theta", 0.02, "--lambda", 12000]
each_folder = pytest.mark.parametrize("name", ["gridding", "psv"])


def test_the_samples_are_those_that_the_release_wrote():
    originals = ROOT / "../shared/released/8bb8a02"
    if not originals.exists():
        pytest.skip("../shared/released is absent")
    for path in filter(lambda path: path.is_file(), originals.rglob("*")):
        assert (RELEASED / path.relative_to(originals)).read_bytes() == path.read_bytes()


def test_every_record_is_in_the_report(tmp_path):
    fringebench("report", RELEASED / "gridding", RELEASED / "psv", "--out", tmp_path)
    rows = csv.DictReader((tmp_path / "records.csv").read_text("utf-8-sig").splitlines())
    records = records_in(RELEASED / "gridding") + records_in(RELEASED / "psv")
    assert sorted(float(row["min_seconds"]) for row in rows) == sorted(
        min(record["seconds"]) for record in records
    )


@each_folder
def test_a_folder_is_explained_and_compared(name):
    folder = RELEASED / name
    explained = fringebench("explain", folder, "--json").stdout
    assert explained.count('"limiter"') == len(records_in(folder))
    assert "regressed" not in fringebench("compare", folder, folder, status=(0, 3)).stdout


@each_folder
def test_a_folder_is_reproduced_on_the_same_inputs(name, tmp_path, ceilings):
    words = ["--ceilings", ceilings, "--out", tmp_path / "again"]
    machines = [
        json.loads(path.read_text()) for path in (RELEASED / name / "machine.json", ceilings)
    ]
    makers = {(m["build"]["compiler"], m["build"]["libraries"]["fftw"]) for m in machines}
    # With another FFTW or compiler, generated inputs round otherwise.
    done = fringebench(
        "reproduce", RELEASED / name, *words, status=0 if len(makers) == 1 else (0, 2)
    )
    fields = ["point", "input_checksum"]
    if done.returncode == 2:
        assert "give this file to `sweep`" in done.stderr
        fringebench("sweep", RELEASED / name / "sweep.toml", *words)
        fields.pop()
    then, now = records_in(RELEASED / name), records_in(tmp_path / "again")
    for field in fields:
        assert [record[field] for record in now] == [record[field] for record in then]
    for record in now:
        assert record["status"] == (
            "ok" if record["params"]["isa"] in listing()["isas"] else "skipped"
        )


def test_the_baseline_judges_the_counts_that_it_was_made_from(tmp_path):
    assert (
        "passed"
        in fringebench("compare", "--counts", RELEASED / "baseline.json", RELEASED / "psv").stdout
    )
    lower = json.loads((RELEASED / "baseline.json").read_text())
    lower["points"][0]["instructions"] //= 2
    (tmp_path / "lower.json").write_text(json.dumps(lower))
    fringebench("compare", "--counts", tmp_path / "lower.json", RELEASED / "psv", status=1)


def test_the_tuned_file_drives_a_sweep(tmp_path, quickly):
    fringebench("sweep", RELEASED / "tuned-gridding.toml", *quickly, "--out", tmp_path / "out")
    (record,) = records_in(tmp_path / "out")
    assert (record["status"], record["params"]["stations"]) == ("ok", 8)


def test_the_converted_file_is_imaged_degridded_and_predicted(tmp_path, image):
    vis = RELEASED / "vis.h5"
    made = image(*FIELD, "--tuned", RELEASED / "tuned-gridding.toml", vis)
    # XX is I + Q, and the point spread function has the same weights.
    psf = image(*FIELD, "--psf", vis).image
    assert np.unravel_index(made.image.argmax(), psf.shape) == (120, 120)
    assert made.image.max() / psf.max() == pytest.approx(1.3, rel=1e-6)

    np.ones((240, 240), complex).tofile(tmp_path / "ones")
    fringebench("degrid", *FIELD, "--grid", tmp_path / "ones", "--out", tmp_path / "model.h5", vis)
    (tmp_path / "sky.txt").write_text("format = Name, Type, Ra, Dec, I\ns, POINT, 1deg, 2deg, 1\n")
    sky = ["--sky", tmp_path / "sky.txt", "--centre", "1,2"]
    fringebench("predict", *sky, "--out", tmp_path / "sky.h5", vis)
    for name in ("model.h5", "sky.h5"):
        values = [data for key, data in read(tmp_path / name).items() if key.endswith("/vis")]
        assert values
        assert all(np.allclose(data[..., 0], 1) for data in values)


@pytest.mark.skipif(is_sanitized(), reason="the examples are built without sanitizers")
@pytest.mark.parametrize(
    ("example", "words"),
    [
        ("row_bands", ["gridding", "--variant=row-bands", "--set=stations=4"]),
        ("beamformer", ["beamformer", "--set=samples=100"]),
    ],
)
def test_an_example_compiles_unchanged_and_is_right(tmp_path, quickly, example, words):
    source = shutil.copy(RELEASED / f"{example}.cpp.txt", tmp_path / f"{example}.cpp")
    flags = ["-std=c++20", "-fopenmp", "-shared", "-fPIC", f"-I{ROOT}/include"]
    subprocess.run(["g++", *flags, source, "-o", tmp_path / "mine.so"], check=True)
    fringebench(
        "run", *words, "--plugin", tmp_path / "mine.so", *quickly, "--out", tmp_path / "out"
    )
    assert [record["status"] for record in records_in(tmp_path / "out")] == ["ok"]
