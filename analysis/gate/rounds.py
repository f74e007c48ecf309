"""Measures two contestants in alternating rounds."""

import os
import subprocess
import sys
import uuid
from functools import cache
from pathlib import Path

from analysis.fields import InputError
from analysis.gate.contestants import Contestant
from analysis.gate.rules import TIME
from analysis.gate.sides import BUDGETS, MARK, Side, key_of
from analysis.gate.verdicts import Comparison, Verdict

MOST_BUDGETS = 5
# Not the host's caches, and small ones, so that small problems miss in both.
_SIMULATED_CACHES = {"FRINGE_CALLGRIND_CACHES": "32K,256K", "FRINGE_CALLGRIND_NO_CONFLICTS": "1"}


@cache
def _help_of(program: Path) -> str:
    return subprocess.run([program, "sweep", "--help"], capture_output=True, text=True).stdout


class Rounds:
    def __init__(
        self,
        contestants: dict[str, Contestant],
        sweeps: list[Path],
        out: Path,
        ceilings: Path,
        words: list[str],
    ) -> None:
        """`contestants` are by the folders of their sides, and `words` are for every sweep."""
        self.contestants, self.sweeps, self.out, self.words = contestants, sweeps, out, words
        self.ceilings = dict.fromkeys(contestants, ceilings)
        self.count = 0
        mark = f"{uuid.uuid4()}\n"
        for side in contestants:
            (out / side).mkdir(parents=True)
            (out / side / MARK).write_text(mark)

    def _sweep(self, side: str, sweep: Path, folder: Path, counters: str, *more: str) -> str:
        """Give what went wrong. A wrong or failed point is for the comparison to judge."""
        own = self.contestants[side]
        words = ["sweep", str(sweep), "--out", str(folder), *own.words, *self.words, *more]
        words.append(f"--ceilings={self.ceilings[side]}")
        is_chosen = any(word.startswith("--counters") for word in self.words)
        # Counters take passes of their own. The earliest programs lack the option.
        if not is_chosen and "--counters" in _help_of(own.program):
            words.append(f"--counters={counters}")
        done = subprocess.run(
            [own.program, *words],
            env=_SIMULATED_CACHES | os.environ if counters == "callgrind" else None,
            capture_output=True,
            errors="replace",
            check=False,
        )
        records = folder / "records.jsonl"
        if done.returncode in (0, 1) and records.is_file() and records.stat().st_size:
            return ""
        cause = done.stderr.strip().rpartition("\n")[2].removeprefix("fringebench: ")
        return cause or f"it ended with status {done.returncode}"

    def take(self, counters: str = "none") -> None:
        """The order alternates, so that neither a drift nor going first favours one side."""
        self.count += 1
        if sys.stderr.isatty():
            print(f"Round {self.count}", end="\r", file=sys.stderr)
        for sweep in self.sweeps:
            for side in list(self.contestants)[:: 1 if self.count % 2 else -1]:
                folder = self.out / side / f"{self.count:03}-{sweep.stem}"
                if fault := self._sweep(side, sweep, folder, counters):
                    raise InputError(f"{side.upper()} could not run {sweep}: {fault}")
                # This copy also holds the self-test of the counters, which need not be repeated.
                self.ceilings[side] = folder / "machine.json"

    def make_budgets(self, comparison: Comparison, sides: dict[str, Side]) -> None:
        """Make them for the points whose time regressed, where the programs can."""
        slower = [
            key_of(finding.record)
            for finding in comparison.findings
            if finding.verdict is Verdict.REGRESSED and finding.metric is TIME
        ]
        by_stem = {sweep.stem: sweep for sweep in self.sweeps}
        for number, key in enumerate(slower[:MOST_BUDGETS], start=1):
            for name, side in sides.items():
                for run, record in list(side.points.get(key, {}).items())[:1]:
                    folder = self.out / name / BUDGETS / str(number)
                    point = f"--point={record.fields.text('point')}"
                    self._sweep(name, by_stem[run.partition("-")[2]], folder, "budget", point)
