"""Which folder may include which. docs/architecture.md draws the same rules."""

import ast
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import pytest
from program import ROOT, listing

BASE = {"include", "support", "device", "mpi"}
KERNELS = {f"kernels/{path.name}" for path in (ROOT / "kernels").iterdir() if path.is_dir()}
MAY_INCLUDE = {
    "include": set(),
    "support": {"include"},
    "device": {"include", "support"},
    "mpi": {"include", "support"},
    "harness": BASE,
    "model": BASE,
    "formats": BASE | {"model"},
    **dict.fromkeys(KERNELS, BASE | {"model"} | KERNELS - {"kernels/imaging"}),
    "kernels/common": BASE,
    "kernels/uv": BASE | {"model", "kernels/common"},
    "kernels/imaging": BASE | {"model", "jobs"} | KERNELS,
    "kernels": {"include", "jobs"},
    "jobs": BASE | {"model", "formats"} | KERNELS - {"kernels/imaging"},
    "dataflow": BASE | {"model", "formats", "jobs", "harness", "kernels"} | KERNELS,
    "cli": BASE | {"model", "formats", "jobs", "harness", "dataflow", "kernels"} | KERNELS,
}


def folder_of(path):
    parts = path.removeprefix("lib/").split("/")
    if parts[0] == "kernels" and len(parts) > 2:
        return f"kernels/{parts[1]}"
    return "include" if parts[0] == "fringe" else parts[0]


def product():
    return {
        str(path.relative_to(ROOT)): path.read_text()
        for top in ("cli", "harness", "include", "kernels", "lib")
        for path in (ROOT / top).rglob("*")
        if path.suffix in (".cpp", ".hpp", ".cu", ".cuh")
    }


def faults(sources):
    found, uses = [], defaultdict(set)
    for name, text in sources.items():
        for header in re.findall(r'^#include "(.*/.*)"', text, re.MULTILINE):
            own, other = folder_of(name), folder_of(header)
            if other != own:
                uses[own].add(other)
                if other not in MAY_INCLUDE[own]:
                    found.append(f"{name} includes {header}")
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        found.append(f"a cycle: {error.args[1]}")
    return found


def test_the_product_keeps_the_rules():
    sources = product()
    assert len(sources) > 300
    assert faults(sources) == []


@pytest.mark.parametrize(
    ("name", "header", "fault"),
    [
        ("harness/new.cpp", "kernels/uv/problem.hpp", "includes"),
        ("kernels/psv/new.cpp", "formats/hdf5.hpp", "includes"),
        ("kernels/psv/new.cpp", "harness/progress.hpp", "includes"),
        ("lib/jobs/new.cpp", "harness/progress.hpp", "includes"),
        ("lib/device/new.cpp", "tests/helpers.hpp", "includes"),
        ("lib/dataflow/new.cpp", "cli/command.hpp", "includes"),
        ("kernels/gridding/new.cpp", "kernels/fft/plane.hpp", "a cycle"),
    ],
)
def test_a_planted_include_is_found(name, header, fault):
    assert fault in faults(product() | {name: f'#include "{header}"'})[0]


def test_jobs_do_not_print():
    printing = re.compile(r"fmt::print|printf|std::c(out|err)")
    jobs = {name: text for name, text in product().items() if name.startswith("lib/jobs/")}
    assert jobs
    assert [name for name, text in jobs.items() if printing.search(text)] == []


def kernel_names_used(name, text):
    """C++ may quote no kernel's name. Python may, since the SDP's model has terms and a job has
    phases of the same names, but not in a statement that also reads `kernel`."""
    kernels = {kernel["name"] for kernel in listing()["kernels"]}
    if not name.endswith(".py"):
        return kernels & set(re.findall(r'"([\w-]+)"', text))

    def quoted(tree):
        return kernels & {n.value for n in ast.walk(tree) if isinstance(n, ast.Constant)}

    def words(tree):
        return {getattr(n, "id", None) or getattr(n, "attr", None) for n in ast.walk(tree)}

    module = ast.parse(text)
    tables = {
        target.id: quoted(node.value)
        for node in module.body
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    found = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Compare | ast.Subscript | ast.Call | ast.Match):
            used = words(node)
            if "kernel" in used:
                found |= quoted(node).union(*(tables.get(word, ()) for word in used))
    return found


def test_the_harness_and_the_analysis_switch_on_no_kernels_name():
    sources = {name: text for name, text in product().items() if name.startswith("harness/")}
    sources |= {str(path): path.read_text() for path in (ROOT / "analysis").rglob("*.py")}
    assert len(sources) > 100
    assert [name for name, text in sources.items() if kernel_names_used(name, text)] == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("new.cpp", 'if (record.kernel == "psv") return;'),
        ("new.py", 'is_sum = record.kernel in ("psv", "theirs")'),
        ("new.py", 'SIZES = {"psv": 1}\nsize = SIZES.get(record.kernel)'),
        ("new.py", 'match kernel:\n case "psv": pass'),
    ],
)
def test_a_planted_switch_is_found(name, text):
    assert kernel_names_used(name, text) == {"psv"}
