"""The sources of counters, through the program. No test needs this host to have any."""

import json
import os
import re

import pytest
from program import BUILD, fringebench, listing, plugin, records_in, refusal

FAKE_PAPI = {"FRINGE_PAPI": str(plugin("fake_papi"))}
needs_papi = pytest.mark.skipif(
    "FRINGE_PAPI_LIBRARY" not in (BUILD / "compile_commands.json").read_text(),
    reason="this build has no PAPI",
)
needs_mpi = pytest.mark.skipif(
    any(missing["name"] == "MPI" for missing in listing()["unavailable"]),
    reason="this build has no MPI",
)


@pytest.fixture
def count(tmp_path, observation, quickly):
    def counters_of(sources, *words, **options):
        words += (*observation.data_flags(), *quickly, "--out", tmp_path / "out")
        fringebench("run", "gridding", "--counters", sources, *words, **options)
        (record,) = records_in(tmp_path / "out")
        assert record["status"] == "ok"
        for counter in record["counters"].values():
            assert (counter["value"] is None) == bool(counter["reason"]), counter
        return record["counters"]

    return counters_of


@pytest.fixture
def zone(tmp_path):
    folder = tmp_path / "powercap" / "intel-rapl:0"
    folder.mkdir(parents=True)
    (folder / "name").write_text("package-0\n")
    (folder / "energy_uj").write_text("5\n")
    (folder / "max_energy_range_uj").write_text("262143328850\n")
    (folder / "constraint_0_power_limit_uw").write_text("65000000\n")
    return folder


def test_what_is_missing_is_never_zero(count, tmp_path):
    counters = count("os,papi,perf,rapl", env={"FRINGE_POWERCAP": str(tmp_path)})
    assert counters["cpu_seconds"]["value"] > 0
    assert counters["counted_seconds"]["value"] > 0
    for name in ("cycles", "instructions", "counted_flops", "task_seconds"):
        assert counters[name]["value"] != 0
    for name in ("energy", "power", "energy_per_item", "flops_per_joule"):
        assert "no RAPL package" in counters[name]["reason"]


def test_a_stated_tdp_gives_a_modelled_energy_without_rapl(count, tmp_path):
    counters = count("rapl", env={"FRINGE_POWERCAP": str(tmp_path), "FRINGE_TDP_WATTS": "80"})
    (seconds,) = records_in(tmp_path / "out")[0]["seconds"]
    assert counters["energy_at_tdp"]["value"] == pytest.approx(80 * seconds)
    assert counters["energy_at_tdp"]["origin"] == "modelled"
    for name in ("idle_power", "power_above_idle", "power_limit_share"):
        assert "no RAPL package" in counters[name]["reason"]


def test_only_the_named_sources_count(count):
    counters = count("os, os")
    assert "cpu_seconds" in counters
    assert not {"energy", "cycles"} & set(counters)


def test_an_unknown_source_is_refused(tmp_path):
    words = ["run", "gridding", "--counters", "os,ralp", "--out", tmp_path]
    assert "unknown source of counters 'ralp'" in refusal(*words)


def test_a_denied_permission_names_the_remedy(count, zone):
    (zone / "energy_uj").chmod(0)
    # Root reads any file, unless it gives that up.
    under = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    if under and os.spawnvp(os.P_WAIT, under[0], [*under, "test", "!", "-r", zone / "energy_uj"]):
        pytest.skip("this process cannot give up reading every file")
    counters = count("rapl", env={"FRINGE_POWERCAP": str(zone.parent)}, under=under)
    assert re.search("energy_uj: Permission denied.*chmod", counters["energy"]["reason"])


def test_the_machine_file_says_what_works(count, zone, tmp_path):
    count("none", env={"FRINGE_POWERCAP": str(zone.parent)})
    machine = json.loads((tmp_path / "out" / "machine.json").read_text())
    assert "rapl" in machine["hardware_counters"]["value"]


@needs_papi
def test_papi_sums_the_threads_and_parts_conflicting_events(count):
    events = {"FRINGE_PAPI_EVENTS": "native::A, native::B,native::C"}
    counters = count("papi", "--set=threads=3", env=FAKE_PAPI | events)
    each = {"counted_f64_flops": 7000, "counted_f32_flops": 30, "counted_flops": 7030}
    each |= {"l2_misses": 500, "papi:native::A": 11, "papi:native::B": 13}
    assert {name: counters[name]["value"] / 3 for name in each} == each
    assert counters["l2_miss_bytes"]["value"] in (1500 * 64, 1500 * 128, 1500 * 256, None)
    assert counters["papi:native::C"]["reason"] == "PAPI: native::C: Refused (-7)"


@needs_papi
@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({"FAKE_PAPI_FAULT": "permission"}, "Permission (-15)"),
        ({"FAKE_PAPI_FAULT": "version"}, "starting as version"),
        ({"FRINGE_PAPI": str(plugin("absent"))}, "libabsent.so"),
        ({"FRINGE_PAPI": str(plugin("no_entry"))}, "PAPI_library_init"),
    ],
)
def test_papi_gives_its_reason(count, env, reason):
    assert reason in count("papi", env=FAKE_PAPI | env)["counted_f64_flops"]["reason"]


@needs_papi
def test_the_real_papi_refuses_an_unknown_event(count):
    counters = count("papi", env={"FRINGE_PAPI_EVENTS": "NO_SUCH_EVENT"})
    assert re.fullmatch(r"PAPI: .* \(-\d+\)", counters["papi:NO_SUCH_EVENT"]["reason"])


@needs_papi
@needs_mpi
def test_ranks_add_their_counts_but_share_their_host(count, zone):
    words = ["--variant=mpi-baselines", "--set=ranks=2", "--set=threads=1"]
    env = FAKE_PAPI | {"FRINGE_POWERCAP": str(zone.parent)}
    counters = count("os,papi,perf,rapl", *words, env=env)
    assert counters["counted_f64_flops"]["value"] == 2 * 7000
    assert counters["package_power_limit"]["value"] == 65
    assert counters["energy"]["value"] is None
