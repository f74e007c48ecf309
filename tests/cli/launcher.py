"""Starts the program on several ranks."""

import pytest
from program import listing

needs_mpi = pytest.mark.skipif(
    any(missing["name"] == "MPI" for missing in listing()["unavailable"]),
    reason="this build has no MPI",
)


def mpirun(ranks):
    """On this node alone, however few its cores, and whoever runs the tests."""
    settings = {
        "plm": "isolated",
        "oob_tcp_if_include": "lo",
        "pml": "ob1",
        "btl": "self,vader",
        "odls_base_sigkill_timeout": "0",
    }
    words = [word for pair in settings.items() for word in ("--mca", *pair)]
    return ["mpirun", "-n", str(ranks), "--oversubscribe", "--allow-run-as-root", *words]


def messages_in(done):
    return [line for line in done.stderr.splitlines() if line.startswith("fringebench:")]
