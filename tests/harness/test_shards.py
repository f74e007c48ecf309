"""`sweep --shard`."""

import os
import random
import signal
import subprocess
import time

import pytest
from program import ENVIRONMENT, command, fringebench, plugin, records_in, refusal, wait_until


def test_shards_divide_the_points_evenly_and_in_order(study):
    whole = fringebench(*study.words, "--dry-run").stdout
    for count in random.Random(1).sample(range(2, 11), 2):
        parts = [
            fringebench(*study.words, "--dry-run", f"--shard={index}/{count}").stdout
            for index in range(1, count + 1)
        ]
        assert "".join(parts) == whole
        assert {part.count("\n") for part in parts} <= {8 // count, 8 // count + 1}


def test_shards_that_run_at_once_fill_one_folder(study, tmp_path):
    words = [*study.words, "--out", tmp_path, "--shard"]
    # The last overlaps two others.
    shards = [
        subprocess.Popen(command(*words, shard), env=ENVIRONMENT, stdout=subprocess.DEVNULL)
        for shard in ("1/3", "2/3", "3/3", "3/4")
    ]
    assert [shard.wait() for shard in shards] == [0] * 4
    points = [sorted(r["point"] for r in records_in(f)) for f in (tmp_path, study.folder)]
    assert points[0] == points[1]
    assert (tmp_path / "sweep.toml").read_text() == (study.folder / "sweep.toml").read_text()
    assert "holds 8 of the 8" in fringebench(*words[:-1]).stderr
    assert "none falls to this one" in fringebench(*words, "100/100").stdout


def test_a_worker_that_is_cancelled_first_leaves_no_failure(tmp_path, observation, quickly):
    sweep, out, pid_file = tmp_path / "sweep.toml", tmp_path / "out", tmp_path / "pid"
    field = observation.field
    sweep.write_text(
        f'kernel = "gridding"\nvariants = "hangs"\n'
        f"[params]\ntheta = {field.theta}\nlambda = {field.lam}"
    )
    words = ["sweep", sweep, "--plugin", plugin("faulty"), "--data", observation.folder]
    words += [*quickly, "--out", out]
    env = ENVIRONMENT | {"FRINGE_HANG": pid_file}
    with subprocess.Popen(command(*words, "--shard=1/2"), env=env) as shard:
        try:
            wait_until(lambda: pid_file.exists() and pid_file.read_text())
            assert "shard 1/2 is running already" in refusal(*words, "--shard=1/2")
            assert "another sweep is writing" in refusal(*words)
            os.kill(int(pid_file.read_text()), signal.SIGTERM)
            time.sleep(0.05)
        finally:
            shard.terminate()
    assert not (out / "records.jsonl").exists()


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "1/2/3", "1.5/2", "1/99999999999"])
def test_a_bad_shard_is_refused(study, shard):
    assert "give I/N" in refusal(*study.words, "--dry-run", "--shard", shard)
