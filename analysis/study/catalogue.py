"""What the program says of its kernels, where the report is started by the program."""

import json
import os
import subprocess
from dataclasses import dataclass, field

from analysis.fields import Fields
from analysis.records import Value


@dataclass(frozen=True)
class Entry:
    summary: str = ""
    items: str = "items"
    ideas: dict[str, str] = field(default_factory=dict)  # By variant.
    defaults: dict[str, Value] = field(default_factory=dict)  # Of the parameters of its inputs.
    meanings: dict[str, str] = field(default_factory=dict)  # Of its own and its variants'.


def call_program(*words: object) -> subprocess.CompletedProcess[str] | None:
    if not (program := os.environ.get("FRINGEBENCH_PROGRAM")):
        return None
    command = [program, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def _entry(kernel: Fields) -> Entry:
    variants, own = kernel.tables("variants"), kernel.tables("parameters")
    of_variants = [parameter for variant in variants for parameter in variant.tables("parameters")]
    return Entry(
        kernel.text("summary"),
        kernel.text("items"),
        {variant.text("name"): variant.text("idea") for variant in variants},
        {parameter.text("name"): parameter.scalars()["default"] for parameter in own},
        {parameter.text("name"): parameter.text("help") for parameter in of_variants + own},
    )


def read_catalogue(plugins: list[str]) -> dict[str, Entry]:
    done = call_program("list", "--json", *(f"--plugin={path}" for path in plugins))
    if done is None or done.returncode != 0:
        return {}
    kernels = Fields(json.loads(done.stdout), "list --json").tables("kernels")
    return {kernel.text("name"): _entry(kernel) for kernel in kernels}
