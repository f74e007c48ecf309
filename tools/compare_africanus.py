#!/usr/bin/env python3
"""Time codex-africanus beside the default predictor: Stokes I, in double, on one thread.

It needs `pip install codex-africanus`. Each side draws its own sky and baselines, of the same size
and from the same distributions, so only the times are compared.
"""

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ROWS = 2016
CHANNELS = 64
REPETITIONS = 5


def africanus_seconds(sources: int) -> float:
    try:
        np = importlib.import_module("numpy")
        rime = importlib.import_module("africanus.rime")
    except ImportError as error:
        sys.exit(f"{error}; run `pip install codex-africanus`")
    uniform = np.random.default_rng(1).random
    length_m = 30 * (50e3 / 30) ** uniform(ROWS)
    uv_m = length_m * np.exp(2j * np.pi * uniform(ROWS))
    lm = 0.06 * np.sqrt(uniform(sources)) * np.exp(2j * np.pi * uniform(sources))
    arguments = {
        "uvw": np.column_stack([uv_m.real, uv_m.imag, length_m * (uniform(ROWS) - 0.5)]),
        "lm": np.column_stack([lm.real, lm.imag]),
        "source_type": np.full(sources, "POINT"),
        "flux": 0.1 + uniform(sources),
        "coeffs": np.full((sources, 1), -0.7),
        "log_poly": np.full(sources, True),
        "ref_freq": np.full(sources, 120e6),
        "gauss_shape": np.zeros((sources, 3)),
        "frequency": np.linspace(120e6, 160e6, CHANNELS, endpoint=False),
    }
    times = timeit.repeat(
        lambda: rime.wsclean_predict(**arguments), number=1, repeat=1 + REPETITIONS
    )
    return min(times[1:])  # The first call compiles.


def fringebench_seconds(program: Path, sources: int, ceilings: Path | None) -> float:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "psv"
        command = [program, "run", "psv", "--repetitions", REPETITIONS, "--out", out]
        for setting in (f"sources={sources}", f"rows={ROWS}", f"channels={CHANNELS}", "threads=1"):
            command += ["--set", setting]
        if ceilings:
            command += ["--ceilings", ceilings]
        if subprocess.run(list(map(str, command)), stdout=sys.stderr).returncode != 0:
            sys.exit("fringebench run failed")
        return float(min(json.loads((out / "records.jsonl").read_text())["seconds"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/fringebench")
    parser.add_argument("--sources", type=int, default=1000)
    parser.add_argument("--ceilings", type=Path, help="a machine.json, to save measuring them")
    options = parser.parse_args()
    if not options.program.is_file():
        parser.error(f"{options.program} is not a file; build it, or give --program")
    ours = fringebench_seconds(options.program, options.sources, options.ceilings)
    theirs = africanus_seconds(options.sources)
    print(f"codex-africanus {theirs:.3g} s, fringebench {ours:.3g} s, ratio {theirs / ours:.3g}")


if __name__ == "__main__":
    main()
