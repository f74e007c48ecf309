"""What a sweep records, and how it resumes."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from observations import Observation
from program import (
    ENVIRONMENT,
    TOLERANCE,
    command,
    contents,
    fringebench,
    kernel_listing,
    listing,
    plugin,
    records_in,
    refusal,
    wait_until,
)


def is_running(pid):
    try:
        return "(zombie)" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_records_hold_the_documented_fields(study, observation, ceilings):
    kernel = kernel_listing("gridding")
    count = len(observation.samples())
    fma = json.loads(ceilings.read_text())["ceilings"]["fma"]
    records = records_in(study.folder)
    assert [r["variant"] for r in records] == ["reference", kernel["default"]] * 4
    for record in records:
        params = record["params"]
        assert (record["schema"], record["kernel"]) == (1, "gridding")
        assert (record["status"], record["reason"]) == ("ok", None)
        assert 0 <= record["error"] < record["tolerance"] == TOLERANCE[params["precision"]]
        assert record["checked_fraction"] == 1
        assert record["items"] == count
        assert record["flops"] == 8 * (7**2 if params["method"] == "w" else 1) * count
        assert 0 < record["executed_flops"] <= record["flops"]
        assert len(record["seconds"]) == 3
        assert min(*record["seconds"], record["prepare_seconds"]) > 0
        assert record["peak_bytes"] > 1e6
        assert record["ceiling_flops_per_second"] == max(
            ceiling["flops_per_second"]
            for ceiling in fma
            if (ceiling["precision"], ceiling["threads"]) == (params["precision"], 1)
        )
        assert record["counters"]["compulsory_bytes"]["origin"] == "modelled"
        for counter in record["counters"].values():
            assert counter.keys() == {"value", "unit", "origin", "reason"}
            assert counter["value"] is not None or counter["reason"]
        (variant,) = (v for v in kernel["variants"] if v["name"] == record["variant"])
        assert {p["name"] for p in variant["parameters"] + listing()["common_parameters"]} < set(
            params
        )
        assert params["isa"] == listing()["isas"][-1]
    assert records[1]["counters"]["gather_seconds"]["value"] > 0


def test_the_folder_says_how_to_repeat_it(study):
    assert contents(study.folder).keys() == {"records.jsonl", "machine.json", "sweep.toml"}
    resolved = tomllib.loads((study.folder / "sweep.toml").read_text())["resolved"]
    assert resolved["data"].keys() == {"vis.h5", "wkern.h5"}
    assert set(resolved["inputs"].values()) == {
        r["input_checksum"] for r in records_in(study.folder)
    }
    again = fringebench("sweep", study.folder / "sweep.toml", "--dry-run")
    assert again.stdout == fringebench(*study.words, "--dry-run").stdout


def test_the_table_shows_times_and_what_repays_the_preparation(study):
    header = next(line for line in study.stdout.splitlines() if line.startswith("variant"))
    assert {"median", "spread", "gather", "prepare", "total", "repay"} < set(header.split())
    assert study.stdout.count(" ok ") == 8


def test_every_variant_is_right_on_generated_inputs_with_every_thread(tmp_path, quickly):
    sizes = ["--set", "stations=4", "--set", "support=5", "--set", "threads=all"]
    # The record states the team, so the environment must not change it.
    env = {"OMP_NUM_THREADS": "7", "OMP_PROC_BIND": "true"}
    fringebench("run", "gridding", "--variant", "all", *sizes, *quickly, "--out", tmp_path, env=env)
    records = records_in(tmp_path)
    variants = kernel_listing("gridding")["variants"]
    assert [r["variant"] for r in records] == [v["name"] for v in variants]
    job = os.sched_getaffinity(0)
    for record, variant in zip(records, variants, strict=True):
        assert record["params"]["threads"] == len(job)
        if record["status"] != "skipped":
            assert len(set(record["cpus"]) & job) == (len(job) if variant["threaded"] else 1)


def test_a_killed_sweep_resumes(tmp_path, observation, quickly):
    out, pid_file = tmp_path / "out", tmp_path / "pid"
    words = ["run", "gridding", "--plugin", plugin("faulty"), "--variant", "reference,hangs,sound"]
    words += [*observation.data_flags(), *quickly, "--out", out]
    with subprocess.Popen(command(*words), env=ENVIRONMENT | {"FRINGE_HANG": pid_file}) as sweep:
        try:
            wait_until(lambda: pid_file.exists() and pid_file.read_text())
            assert "another sweep is writing" in refusal(*words)
        finally:
            sweep.kill()
    wait_until(lambda: not is_running(int(pid_file.read_text())))
    (first,) = records_in(out)

    assert "holds 1 of the 3 points" in fringebench(*words).stderr
    records = records_in(out)
    assert records[0] == first
    assert [(r["variant"], r["status"]) for r in records[1:]] == [("hangs", "ok"), ("sound", "ok")]
    assert len(contents(out)) == 3


@pytest.mark.parametrize(("cut", "kept"), [(0, 8), (1, 8), (40, 7)])
def test_only_a_record_that_was_cut_short_is_measured_again(study, copy, cut, kept):
    before = records_in(copy)
    path = copy / "records.jsonl"
    os.truncate(path, path.stat().st_size - cut)
    messages = fringebench(*study.words, "--out", copy).stderr
    assert f"holds {kept} of the 8" in messages
    assert messages.count("records.jsonl:8: the last record was cut short") == 8 - kept
    after = records_in(copy)
    assert after[:kept] == before[:kept]
    assert [r["point"] for r in after] == [r["point"] for r in before]


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_folder_that_an_editor_saved_resumes(study, copy, newline):
    before = records_in(copy)
    (copy / "records.jsonl").write_text("".join(json.dumps(r) + "\n" for r in before[:-1]))
    for path in copy.iterdir():
        path.write_text(path.read_text(), encoding="utf-8-sig", newline=newline)
    assert "holds 7 of the 8" in fringebench(*study.words, "--out", copy).stderr
    assert records_in(copy)[:-1] == before[:-1]
    assert len(records_in(copy)) == 8


def test_a_different_sweep_is_refused_and_nothing_is_lost(study, copy, observation, tmp_path):
    before = contents(copy)
    other = Observation.random(tmp_path / "other", observation.field, seed=2)
    for words, reason in [
        (["run", "gridding", *observation.data_flags()], "a different sweep"),
        ([*study.words, "--repetitions", 2], "a different sweep"),
        ([*study.words, "--data", other.folder], "a different sweep"),
        ([*study.words, "--plugin", plugin("faulty")], "other plug-ins"),
    ]:
        assert reason in refusal(*words, "--out", copy)
        assert contents(copy) == before


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("records.jsonl", "{}\n", "records.jsonl:1"),
        ("records.jsonl", '\n{"schema": 2}\n', "records.jsonl:2: has schema 2"),
        ("machine.json", "{", "machine.json"),
        ("machine.json", None, "machine.json"),
        ("sweep.toml", None, "no sweep.toml"),
    ],
)
def test_a_damaged_folder_is_refused_and_left_alone(study, copy, name, text, message):
    if text is None:
        (copy / name).unlink()
    else:
        (copy / name).write_text(text)
    before = contents(copy)
    assert message in refusal(*study.words, "--out", copy)
    assert contents(copy) == before


def test_a_record_whose_parameter_has_another_type_is_refused(study, copy):
    path = copy / "records.jsonl"
    path.write_text(path.read_text().replace('"threads":1', '"threads":"one"'))
    assert "records.jsonl:1: is no record" in refusal(*study.words, "--out", copy)


def test_ceilings_of_another_machine_are_refused(tmp_path, ceilings):
    machine = json.loads(ceilings.read_text())
    machine["hardware"]["cpu"] = "Abacus"
    other = tmp_path / "machine.json"
    other.write_text(json.dumps(machine))
    message = refusal("run", "gridding", "--ceilings", other, "--out", tmp_path / "out")
    assert "another kind of machine" in message
    assert not (tmp_path / "out").exists()


def test_bad_data_leave_no_folder(tmp_path, observation, quickly):
    words = ["run", "gridding", *quickly, "--out", tmp_path / "out", "--data"]
    assert "vis.h5: cannot open" in refusal(*words, tmp_path)
    assert "the file has theta 0.05" in refusal(*words, observation.folder)
    assert not (tmp_path / "out").exists()
