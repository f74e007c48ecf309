"""What the tests of the sources of counters share."""

import tempfile
from pathlib import Path

from program import ROOT, fringebench, plugin, records_in

SWEEPING = ["--plugin", plugin("known_traffic"), "--variant=sweeping", "--set=method=simple"]
SOURCE = (ROOT / "tests/plugins/known_traffic.cpp").read_text().splitlines()
HOTTEST_LINE = "tests/plugins/known_traffic.cpp:{}".format(
    next(n for n, line in enumerate(SOURCE, 1) if "The hottest line" in line)
)


def counted_record(home, kernel, sources, *words, **options):
    """The record of one point, in which whatever is missing has a reason."""
    # valgrind and likwid would expand this name.
    out = Path(tempfile.mkdtemp(dir=home)) / "100%p"
    fringebench("run", kernel, "--counters", sources, *words, "--out", out, **options)
    (record,) = records_in(out)
    assert record["status"] == "ok"
    for counter in record["counters"].values():
        assert (counter["value"] is None) == bool(counter["reason"]), counter
    for table in record["tables"].values():
        assert bool(table["rows"]) != bool(table["reason"]), table
    return record


def value_of(record, name, origin="measured"):
    counter = record["counters"][name]
    assert counter["value"] is not None, counter["reason"]
    assert counter["origin"] == origin
    return counter["value"]


def rows_of(record, name):
    table = record["tables"][name]
    assert table["rows"], table["reason"]
    return table["rows"]
