"""A header that names columns or units is obeyed or refused, and huge input is refused at once."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from observations import noise, read, write
from program import fringebench, refusal
from recordings import Recorder

TABLES = Path(__file__).with_name("tables")
ROWS = "S1,0,0,0\nS2,-12,1350,0\nS3,2410,-220,1\n"  # North, east and up.


def saved(tmp_path, table):
    if "\n" not in table:
        return TABLES / table
    (tmp_path / "table.txt").write_text(table)
    return tmp_path / "table.txt"


def baselines(tmp_path, table):
    fringebench(
        "generate", "snapshot", "--layout", saved(tmp_path, table), "--out", tmp_path / "out"
    )
    return read(tmp_path / "out/quick.h5")["vis/uvw"]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return baselines(tmp_path_factory.mktemp("clean"), "clean.csv")[:3]


@pytest.mark.parametrize("table", ["north-first-notes.csv", "km-notes.csv", "kilometres.csv"])
def test_a_layouts_header_is_obeyed(tmp_path, table, clean):
    np.testing.assert_allclose(baselines(tmp_path, table)[:3], clean, atol=1e-9)


@pytest.mark.parametrize(
    "table",
    [
        "north,east,up\n" + ROWS,
        "# units: km\nS1 0 0 0\nS2 1.35 -0.012 0\nS3 -0.22 2.41 0.001\n",
        "S1;0;0;0\nS2;1350.0;-12.000;0\nS3;-220;2410;1\n",
        "S1;0,000;0,000;0,000\nS2;1350,000;-12,000;0,000\nS3;-220,000;2410,000;1,000\n",
    ],
)
def test_a_layout_in_other_words_reads_the_same(tmp_path, table):
    expected = baselines(tmp_path, "name,north,east,up\n" + ROWS)
    np.testing.assert_allclose(baselines(tmp_path, table), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("thousands.csv", "'1,350' is ambiguous"),
        ("S1;0;0;0\nS2;1.350;-12;0\nS3;-220;2.410;1\n", "'1.350' is ambiguous"),
        ("latitudes.csv", "latitude and longitude"),
        ("name,east (ft),north (ft),up (ft)\n" + ROWS, "this unit is not read"),
        ("name,north,other,up\n" + ROWS, "cannot tell which columns"),
        ("north,east\n" + ROWS, "cannot tell which columns"),
        pytest.param("\u00a0" * 2_000_000 + "\n", "limit of 65536 bytes", id="no-break spaces"),
    ],
)
def test_a_layout_that_could_be_misread_is_refused(tmp_path, table, cause):
    words = ["--layout", saved(tmp_path, table), "--out", tmp_path / "out"]
    assert cause in refusal("generate", "snapshot", *words)


@pytest.fixture
def correlating(tmp_path):
    """Eight threads of 0.04 s."""
    recorder, rng = Recorder(), np.random.default_rng(1)
    threads = [recorder.frames(recorder.codes(rng, 4), thread) for thread in range(8)]
    (tmp_path / "a.vdif").write_bytes(b"".join(sum(zip(*threads, strict=True), ())))
    words = ["--fft", 16, "--rate", recorder.rate, "--lo", 1e9, "--out", tmp_path / "out.h5"]
    return lambda table: [
        "correlate",
        *words,
        "--delays",
        saved(tmp_path, table),
        tmp_path / "a.vdif",
    ]


def test_the_order_of_delays_follows_their_header(tmp_path, correlating):
    sums = []
    for table in ("delays-clean.txt", "delays-reordered.txt"):
        fringebench(*correlating(table))
        with h5py.File(tmp_path / "out.h5") as file:
            sums.append(file["vis"][()])
    np.testing.assert_allclose(*sums, rtol=1e-5, atol=1e-2)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("delays-microseconds.txt", "give delays in seconds"),
        ("0.13 0 0\n", "no overlap"),
        ("0.03 0 0\n-0.03 0 0\n" * 4, "no overlap"),
        ("d1 a b\n0 0 0\n", "cannot tell which columns"),
    ],
)
def test_delays_that_would_give_nonsense_are_refused(correlating, table, cause):
    assert cause in refusal(*correlating(table))


@pytest.mark.parametrize("wrong", [{"time": [5e9, 5e9 + 10]}, {"frequency": [100.0, 200.0]}])
def test_jones_terms_that_miss_the_observation_are_refused(tmp_path, wrong):
    rows = {
        "uvw": [[1.0, 2, 3]],
        "frequency": [1e8],
        "time": [58000.0],
        "antenna1": [0],
        "antenna2": [1],
    }
    rows["vis"] = np.zeros((1, 1, 1), complex)
    vis = write(tmp_path / "vis.h5", {f"vis/0/1/{name}": data for name, data in rows.items()})
    sky = saved(tmp_path, "format = Name, Type, Ra, Dec, I\ns, POINT, 0deg, 0deg, 1\n")
    right = {
        "jones": noise(np.random.default_rng(1), 2, 1, 2, 2, 2, 2),
        "time": [58000.1, 58000.3],
        "frequency": [1e8, 2e8],
    }
    words = [
        "predict",
        "--sky",
        sky,
        "--centre",
        "0,0",
        "--out",
        tmp_path / "out.h5",
        vis,
        "--jones",
    ]
    fringebench(*words, write(tmp_path / "right.h5", right))
    assert f"its '{next(iter(wrong))}' runs from" in refusal(
        *words, write(tmp_path / "wrong.h5", right | wrong)
    )


@pytest.mark.parametrize("part", ["a.", '"a,".', "'#' . "])
def test_a_key_of_endless_dots_is_refused(tmp_path, part):
    path = saved(tmp_path, f"# it's a comment{'.' * 40}\n{part * 200_000}a = 1\n")
    assert ":2: a key has more than the limit of 16 parts" in refusal("sweep", path, "--dry-run")
