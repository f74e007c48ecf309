"""Variants that go wrong get the right status, and take no other point with them."""

import shutil

import pytest
from program import fringebench, kernel_listing, plugin, records_in, refusal

FAULTY = ["--plugin", plugin("faulty")]
WRONG = {
    "does-nothing": "error 1 is above 1e-11 in pass 1",
    "does-half": "is above 1e-11 in pass 1",
    "returns-nan": "not finite",
    "stray-cell": "cell x=99 y=0 holds 1+0i",
    "drops-baseline": "is above 1e-11 in pass 1",
    "caches": "in pass 2",
    "slightly-off": "error 1e-09 is above 1e-11",
    "barely-off": "error 1e-09 is above 9.99e-10",
}
FAILED = {
    "crashes": "signal 11",
    "throws": "out of ideas",
    "exits": "exited with status 0 before it had finished",
    "hogs-memory": "exceeded the memory limit",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory, quickly):
    def run(variants, *flags, **options):
        out = tmp_path_factory.mktemp("results")
        flags = [*FAULTY, "--variant", ",".join(variants), *flags, *quickly, "--out", out]
        done = fringebench("run", "gridding", *flags, **options)
        records = {record["variant"]: record for record in records_in(out)}
        assert list(records) == variants
        return records, done.stdout

    return run


@pytest.fixture(scope="module")
def mixed(run, observation):
    variants = ["reference", *WRONG, *FAILED, "approximate", "sound"]
    return run(variants, *observation.data_flags(), "--max-memory", "400M", status=1)


@pytest.mark.parametrize("name", WRONG | FAILED)
def test_a_fault_gets_its_status_and_no_time(mixed, name):
    records, table = mixed
    status = "wrong" if name in WRONG else "failed"
    assert records[name]["status"] == status
    assert (WRONG | FAILED)[name] in records[name]["reason"]
    assert records[name]["seconds"] == []
    assert f"{status}: {name}: " in table


def test_the_other_points_are_measured(mixed):
    records, _ = mixed
    assert [records[name]["status"] for name in ("reference", "sound")] == ["ok", "ok"]


def test_a_crash_leaves_its_last_output_and_a_nan_no_error(mixed):
    records, _ = mixed
    assert "last words" in records["crashes"]["reason"]
    assert records["returns-nan"]["error"] is None


def test_an_approximate_variant_is_held_to_its_own_tolerance(mixed):
    record = mixed[0]["approximate"]
    assert (record["status"], record["tolerance"]) == ("ok", 1e-8)
    assert record["error"] == pytest.approx(1e-9, rel=1e-3)


@pytest.mark.parametrize(("name", "status"), [("does-half", 1), ("crashes", 1), ("sound", 0)])
def test_one_point_decides_the_exit_status(run, observation, name, status):
    run([name], *observation.data_flags(), status=status)


def test_a_plugin_that_is_rebuilt_in_mid_sweep_ends_it(tmp_path, observation, quickly):
    library = shutil.copy(plugin("faulty"), tmp_path)
    rebuild = f"cp {library} {library}.new && echo >>{library}.new && mv {library}.new {library}"
    words = ["run", "gridding", "--plugin", library, "--variant", "sound,meddles,approximate"]
    words += [*observation.data_flags(), *quickly, "--out", tmp_path / "out"]
    done = fringebench(*words, status=2, env={"FRINGE_MEDDLE": rebuild})
    assert "changed during the sweep" in done.stderr
    assert [record["variant"] for record in records_in(tmp_path / "out")] == ["sound"]


def test_a_damaged_cached_answer_is_made_again(tmp_path, observation, quickly):
    files = f"{tmp_path}/out/.fringebench-inputs/0/*"
    damage = f"for f in {files}; do truncate -s -60000 $f && truncate -s +60000 $f; done"
    words = [
        "run",
        "gridding",
        *FAULTY,
        "--variant",
        "meddles,reference",
        *observation.data_flags(),
    ]
    fringebench(*words, *quickly, "--out", tmp_path / "out", env={"FRINGE_MEDDLE": damage})
    assert [record["status"] for record in records_in(tmp_path / "out")] == ["ok", "ok"]


def test_a_hang_times_out(run, observation, tmp_path):
    flags = [*observation.data_flags(), "--timeout", 3]
    records, _ = run(["hangs", "sound"], *flags, status=1, env={"FRINGE_HANG": tmp_path / "pid"})
    assert records["hangs"]["status"] == "failed"
    assert "timed out after 3 s" in records["hangs"]["reason"]
    assert records["sound"]["status"] == "ok"


def test_one_long_baseline_is_missed_on_the_full_grid(run):
    flags = ["--set", "stations=10", "--set", "support=3", "--set", "oversampling=2"]
    records, _ = run(["drops-baseline", "sound"], *flags, status=1)
    assert [record["status"] for record in records.values()] == ["wrong", "ok"]


def test_a_precision_that_a_variant_lacks_is_skipped(run, observation):
    records, _ = run(["sound", "reference"], *observation.data_flags(), "--set", "precision=f32")
    assert records["sound"]["status"] == "skipped"
    assert "no precision f32" in records["sound"]["reason"]
    assert records["reference"]["status"] == "ok"


def test_the_guides_example_is_right(tmp_path, observation, quickly):
    def names(*flags):
        return {variant["name"] for variant in kernel_listing("gridding", *flags)["variants"]}

    loading = ["--plugin", plugin("guide_example")]
    (name,) = names(*loading) - names()
    flags = ["--variant", name, "--set", "precision=f64,f32", *observation.data_flags(), *quickly]
    fringebench(*loading, "run", "gridding", *flags, "--out", tmp_path)
    assert [(r["variant"], r["status"]) for r in records_in(tmp_path)] == [(name, "ok")] * 2


def test_what_is_no_plugin_is_refused(tmp_path):
    text = tmp_path / "text.so"
    text.write_text("not a library")
    assert "cannot be loaded" in refusal("list", "--plugin", text)
    assert "absent.so: cannot open" in refusal("list", "--plugin", tmp_path / "absent.so")
    assert "FRINGE_REGISTER" in refusal("list", "--plugin", plugin("no_entry"))
    assert "'sound' is taken" in refusal("list", *FAULTY, *FAULTY)
