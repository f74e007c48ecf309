"""Tasks of srun know nothing of each other, so they must not all do one command's work."""

import pytest
from program import fringebench, refusal

FOUR_TASKS = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "2"}


def generating(folder):
    return ["generate", "snapshot", "--stations=3", "--out", folder / "data"]


def test_several_tasks_are_refused_before_they_write(tmp_path):
    assert "mpirun -n 4" in refusal(*generating(tmp_path), env=FOUR_TASKS)
    assert not list(tmp_path.iterdir())
    assert "gridding" in fringebench("list", env=FOUR_TASKS).stdout


@pytest.mark.parametrize(
    "more",
    [{"SLURM_STEP_NUM_TASKS": "1"}, {"SLURM_PTY_PORT": "4000"}, {"OMPI_COMM_WORLD_SIZE": "1"}],
)
def test_one_task_a_shell_or_a_rank_of_mpirun_works(tmp_path, more):
    fringebench(*generating(tmp_path), env=FOUR_TASKS | more)
    assert (tmp_path / "data/vis.h5").exists()
