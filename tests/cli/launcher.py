"""Starts the program on several ranks."""

import pytest
from program import listing

needs_mpi = pytest.mark.skipif(
    any(missing["name"] == "MPI" for missing in listing()["unavailable"]),
    reason="this build has no MPI",
)


def mpirun(ranks):
    """On this node alone, however few its cores, and whoever runs the tests."""
    settings = [
        "OMPI_MCA_plm=isolated",
        "OMPI_MCA_oob_tcp_if_include=lo",
        "OMPI_MCA_odls_base_sigkill_timeout=0",
        "OMPI_MCA_pml=ob1",
        "OMPI_MCA_btl=self,vader",
    ]
    return ["env", *settings, "mpirun", "-n", str(ranks), "--oversubscribe", "--allow-run-as-root"]


def messages_in(done):
    return [line for line in done.stderr.splitlines() if line.startswith("fringebench:")]
