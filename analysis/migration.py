"""Gives the earliest records of format version 1 the fields that they lack."""

from pathlib import Path
from typing import Any

from analysis.files import read_toml

_TRAITS = read_toml(Path(__file__).with_suffix(".toml"))


def with_later_fields(record: dict[str, Any]) -> dict[str, Any]:
    """At that time a variant's name said whether it ran on a GPU, and `isa_used` on which."""
    added: dict[str, Any] = {"traits": _TRAITS.get(str(record.get("kernel")))}
    if "backend" not in record and str(record.get("variant")).startswith("cuda"):
        added |= {"backend": "cuda", "device": record.get("isa_used")}
    return added | record
