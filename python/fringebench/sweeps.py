"""Sweeps and their records, as pandas tables."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import cloudpickle
import pandas as pd

from fringebench.program import output_of
from fringebench.variants import registered

StrPath = str | os.PathLike[str]


def load(*folders: StrPath, counters: bool = False) -> pd.DataFrame:
    """Give a row for each record of these result folders or studies.

    `table.attrs["units"]` has the unit of each column that has one. With `counters`, each counter
    gets a column, whose name ends in its origin unless it was measured.
    """
    table = json.loads(output_of("table", "--json", *["--counters"] * counters, "--", *folders))
    frame = pd.DataFrame(table["rows"], columns=table["columns"])
    frame = frame.astype(dict.fromkeys(table["units"], "float64"))
    frame.attrs["units"] = table["units"]
    return frame


def _text(value: object) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(_text, value))
    return str(value).lower() if str(value) in ("True", "False") else str(value)


def _is_given(value: object) -> bool:
    return value is not None and value is not False


def _as_plugin(implementation: type, folder: Path) -> tuple[str, Path]:
    """A class from a script or a notebook goes to the workers by value, with what it refers to."""
    variant = next((v for v in reversed(registered) if v.implementation is implementation), None)
    if variant is None:
        raise TypeError(f"{implementation.__name__} needs a decorator of fringebench.variants")
    plugin = folder / f"{variant.name}.py"
    plugin.write_text(
        "import pickle\nimport sys\n\nfrom fringebench.variants import registered\n\n"
        f"sys.path += {[str(Path(entry).absolute()) for entry in sys.path]!r}\n"
        f"before = len(registered)\nvariant = pickle.loads({cloudpickle.dumps(variant)!r})\n"
        "registered[before:] = [variant]\n"
    )
    return variant.name, plugin


def run(
    kernel: StrPath,
    variants: Sequence[str | type] = (),
    params: Mapping[str, object] | None = None,
    *,
    out: StrPath | None = None,
    plugins: Sequence[StrPath] = (),
    **options: object,
) -> pd.DataFrame:
    """Measure a kernel, or the sweep in a .toml file, and give what `load` gives.

    A variant is a name, or a class with a decorator of `fringebench.variants`. A parameter has a
    value or a list of them. Without `out` the records are not kept. The other options are those of
    `fringebench run`, such as `repetitions=5` or `ignore_load=True`.
    """
    is_file = os.fspath(kernel).endswith(".toml")
    variants = [variants] if isinstance(variants, str | type) else variants
    if is_file and (params or any(isinstance(variant, str) for variant in variants)):
        raise TypeError("a sweep file names its own variants and parameters")
    with tempfile.TemporaryDirectory(prefix="fringebench-") as scratch:
        folder = Path(scratch, "run") if out is None else out
        own = {v: _as_plugin(v, Path(scratch)) for v in variants if not isinstance(v, str)}
        names = [v if isinstance(v, str) else own[v][0] for v in variants]
        words = [f"--plugin={path}" for path in (*plugins, *(path for _, path in own.values()))]
        words += [f"--variant={_text(names)}"] * bool(names and not is_file)
        words += [f"--set={name}={_text(values)}" for name, values in (params or {}).items()]
        for name, value in options.items():
            flag = "--" + name.replace("_", "-")
            each = value if isinstance(value, list | tuple) else [value]
            words += [flag if v is True else f"{flag}={v}" for v in each if _is_given(v)]
        output_of("sweep" if is_file else "run", f"--out={folder}", *words, "--", kernel)
        return load(folder)
