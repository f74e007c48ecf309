"""The README and the manual: their commands, figures, links and length."""

import json
import os
import re
import statistics
import subprocess
import sys
from itertools import pairwise

import pytest
from measurement_sets import make_set
from program import ENVIRONMENT, PROGRAM, ROOT, needs, records_in

README, DOCS = ROOT / "README.md", ROOT / "docs"
WRITTEN = [README, *(p for p in sorted(DOCS.glob("*.md")) if p.stem not in ("commands", "study"))]
GUIDES = "sweeps explain size report regressions observations clusters accelerators python"


def commands_of(page):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text())
    return [line for block in blocks for line in block.replace("\\\n", "").splitlines() if line]


TYPED = [p for p in (README, *(DOCS / f"{n}.md" for n in GUIDES.split())) if commands_of(p)]


@needs("MPI", "casacore", "cfitsio")
@pytest.mark.parametrize("page", TYPED, ids=lambda page: page.stem)
def test_the_commands_of_a_page_run(page, tmp_path, ceilings):
    """They borrow ceilings, which take long to measure, and share the cores with other tests."""
    make_set(tmp_path / "OBS.ms", [[1e8, 1.1e8]])
    env = ENVIRONMENT | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    env |= {f"OMPI_ALLOW_RUN_AS_ROOT{end}": "1" for end in ("", "_CONFIRM")}
    for line in commands_of(page):
        quickly = f" --ceilings {ceilings} --ignore-load"
        quickly += " --counters none" * ("--counters" not in line)
        typed = re.sub(r"^fringebench (run|sweep|reproduce)\b", rf"\g<0>{quickly}", line)
        done = subprocess.run(
            typed, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300
        )
        # One run on each side leaves `compare` undecided, and it may find a slow spell.
        assert done.returncode in ((0, 1, 3) if " compare " in line else (0,)), (line, done.stderr)


def benchmark(name, **params):
    lines = (ROOT / f"results/benchmarks/{name}.jsonl").read_text().splitlines()
    return [r for r in map(json.loads, lines) if params.items() <= r["params"].items()]


def span(records, baseline, seconds, style):
    """A benchmark measures the default just after its baseline."""
    ratios = [
        seconds(theirs) / seconds(ours)
        for theirs, ours in pairwise(records)
        if theirs["variant"] == baseline
    ]
    return f"{min(ratios):{style}} to {max(ratios):{style}} times as fast"


def each_pass(record):
    return statistics.median(record["seconds"])


def prepared(record):
    return each_pass(record) + record["prepare_seconds"]


def test_the_readmes_figures_are_those_of_the_records():
    text = README.read_text()
    images = benchmark("wide-field", direction="invert", precision="f32", channels=0)
    images = [r for r in images if r["params"]["workload"] in ("core", "track", "snapshot")]
    assert f"{span(images, 'ducc', prepared, '.0f')} as ducc" in text
    assert f"{span(benchmark('xengine-float'), 'blas', each_pass, '.1f')} as OpenBLAS" in text
    runs = [r for r in benchmark("speed-ups", threads=2, stations=512) if r["kernel"] == "gridding"]
    best = min(runs, key=prepared)
    assert f"{best['items'] / 1e6:.0f} million visibilities in {prepared(best):.1f} s" in text


def test_the_readmes_plot_shows_what_its_text_says():
    seconds = {
        (r["variant"], r["tolerance"]): prepared(r)
        for r in records_in(ROOT / "results/wide-field")
        if r["status"] == "ok"
    }
    errors = [error for variant, error in seconds if variant == "ducc"]
    assert len(errors) >= 3
    assert all(seconds["w-towers", error] < seconds["ducc", error] for error in errors)


@pytest.mark.parametrize("page", [*WRITTEN, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], path


def test_the_manual_is_short():
    assert sum(len(page.read_text().split()) for page in WRITTEN) <= 22_000


def test_the_reference_of_commands_is_that_of_the_program():
    if "SUBCOMMANDS:" in subprocess.check_output([PROGRAM, "--help"], text=True):
        pytest.skip("this build's CLI11 lays --help out in another way")
    words = [sys.executable, ROOT / "tools/command_reference.py", PROGRAM]
    assert subprocess.check_output(words, text=True) == (DOCS / "commands.md").read_text()
