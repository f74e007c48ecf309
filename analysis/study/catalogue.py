"""What the program says of its kernels, and how to call it."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field

from analysis.fields import Fields, InputError
from analysis.records import Record, Value


@dataclass(frozen=True)
class Entry:
    summary: str = ""
    items: str = "items"
    ideas: dict[str, str] = field(default_factory=dict)  # By variant.
    defaults: dict[str, Value] = field(default_factory=dict)  # Of the parameters of its inputs.
    meanings: dict[str, str] = field(default_factory=dict)  # Of its own and its variants'.
    default: str = ""
    default_depends_on: str = ""
    other_defaults: dict[str, Value] = field(default_factory=dict)
    flags: dict[str, dict[str, bool]] = field(default_factory=dict)  # Each variant's defaults.

    def is_default(self, record: Record) -> bool:
        option = str(record.params.get(self.default_depends_on))
        return record.variant == self.other_defaults.get(option, self.default)


def call_program(
    *words: object, stdout: int | None = subprocess.PIPE, stderr: int | None = subprocess.PIPE
) -> subprocess.CompletedProcess[str]:
    """Run the program that handed this command over."""
    command = [os.environ["FRINGEBENCH_PROGRAM"], *map(str, words)]
    return subprocess.run(command, stdout=stdout, stderr=stderr, errors="replace", check=False)


def output_of(*words: object) -> str:
    done = call_program(*words)
    if done.returncode != 0:
        message = done.stderr.strip().removeprefix("fringebench: ")
        raise InputError(message or f"the program ended with status {done.returncode}")
    return done.stdout


def _prose(fields: Fields, name: str) -> str:
    return re.sub("`(.+?)`", r"“\1”", fields.text(name))


def _flags(variant: Fields) -> dict[str, bool]:
    defaults = {p.text("name"): p.scalars()["default"] for p in variant.tables("parameters")}
    return {name: value for name, value in defaults.items() if isinstance(value, bool)}


def _entry(kernel: Fields) -> Entry:
    variants, own = kernel.tables("variants"), kernel.tables("parameters")
    of_variants = [parameter for variant in variants for parameter in variant.tables("parameters")]
    return Entry(
        _prose(kernel, "summary"),
        kernel.text("items"),
        {variant.text("name"): _prose(variant, "idea") for variant in variants},
        {parameter.text("name"): parameter.scalars()["default"] for parameter in own},
        {parameter.text("name"): _prose(parameter, "help") for parameter in of_variants + own},
        kernel.text("default"),
        kernel.optional_text("default_depends_on"),
        kernel.table("other_defaults").scalars(),
        {variant.text("name"): _flags(variant) for variant in variants},
    )


def read_catalogue(plugins: list[str]) -> dict[str, Entry]:
    listing = output_of("list", "--json", *(f"--plugin={path}" for path in plugins))
    kernels = Fields(json.loads(listing), "list --json").tables("kernels")
    return {kernel.text("name"): _entry(kernel) for kernel in kernels}
