"""The `study` command: has the program measure a folder of sweeps, and then report on them."""

import fnmatch
import json
import os
import pwd
import re
import sys
import time
from functools import cached_property
from itertools import count
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from analysis.command import Options
from analysis.fields import InputError
from analysis.files import LimitError, read_text, read_toml
from analysis.folder import NOT_RUN
from analysis.output_kinds import MACHINE, NOT_RUN_LIST, REPORT_FILES
from analysis.study.catalogue import call_program, output_of
from analysis.study.turns import TurnTaker
from analysis.writing import Output, check_outputs, write_outputs

PARAMS = Path(__file__).parents[2] / "params"
LAYOUTS = PARAMS.with_name("layouts")
SMALL_STATIONS = "128"
FULL_LAYOUT = "ska1-low"


def _migrated_keys(path: Path) -> dict[str, Any]:
    """Read the comment that stood for the table [study] in 8bb8a02."""
    text = read_text(path)
    keys: dict[str, Any] = {"snapshot": True} if "# Run with --data" in text else {}
    if counters := re.search(r"^# Run with .*--counters ([a-z,]*[a-z])", text, re.MULTILINE):
        keys["counters"] = counters[1]
    if keys:
        lines = " and ".join(f"{key} = {json.dumps(value)}" for key, value in keys.items())
        notice = f"in place of the comment '# Run with', write {lines} in a table [study]"
        print(f"fringebench: note: {path}: {notice}", file=sys.stderr)
    return keys


def _sweep_file(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Give its contents and its keys for a study. `sweep` says what is wrong with a file."""
    try:
        file = read_toml(path)
        keys = _migrated_keys(path)
    except LimitError:
        raise
    except InputError:
        return {}, {}
    return file, keys | (file["study"] if isinstance(file.get("study"), dict) else {})


def _login_name() -> str:
    try:
        login = pwd.getpwuid(os.getuid())
    except KeyError:  # As in many containers.
        return ""
    return login.pw_gecos.partition(",")[0] or login.pw_name


class Study:
    def __init__(self, options: Options, sweeps: list[Path]) -> None:
        self.options = options
        self.out = Path(options["--out"])
        self.plugins = [f"--plugin={path}" for path in options.texts("--plugin")]
        self.not_run: list[str] = []
        self.has_failed = False
        self.array = self._array()
        # Sweeps that take turns keep their inputs at the same time, so they must be small.
        self.in_turns = options["--in-turns"] or not (options["--full"] or options["--sweeps"])
        self.waiting: list[TurnTaker] = []
        self.force = bool(options["--force"])
        self.inputs = sweeps + options.paths("--layout") + options.paths("--plugin")
        self.machine = self.out / "machine.json"
        self.has_ceilings = self.machine.is_file() and MACHINE.recognises(self.machine)

    def _array(self) -> dict[str, str]:
        """Give the options that the snapshot is generated with."""
        given = {
            name: value for name in ("stations", "layout") if (value := self.options[f"--{name}"])
        }
        if self.options["--full"]:
            return {"layout": FULL_LAYOUT} | given
        return given or {"stations": SMALL_STATIONS}

    def snapshot_words(self) -> list[object]:
        """The labels let `reproduce` make the snapshot again, unless the layout is the user's."""
        layout = self.array.get("layout")
        is_own = layout and (Path(layout).exists() or not (LAYOUTS / f"{layout}.csv").is_file())
        labels = {} if is_own else {"layout": "default"} | self.array
        return [
            "--data",
            self.out / "data",
            *(f"--label=snapshot_{n}={v}" for n, v in labels.items()),
        ]

    def peer_words(self, sweep: str, peers: object) -> list[str]:
        """A peer that is not installed gives skipped points. Without Python it cannot even load."""
        words = [f"--plugin={name}" for name in peers] if isinstance(peers, list) else []
        given = {Path(path).stem for path in self.options.texts("--plugin")}
        words = [word for word in words if word.partition("=")[2] not in given]
        if words and (done := call_program(*words, "list")).returncode != 0:
            cause = done.stderr.strip().removeprefix("fringebench: ")
            self.not_run.append(f"every peer of {sweep} was left out: {cause}")
            return []
        return words

    def check_outputs(self) -> None:
        """Refuse now what would otherwise be refused after hours of measuring."""
        outputs = [Output(self.out / "report" / name, kind) for name, kind in REPORT_FILES.items()]
        outputs.append(Output(self.out / NOT_RUN, NOT_RUN_LIST))
        outputs += [] if self.has_ceilings else [Output(self.machine, MACHINE)]
        check_outputs(outputs, self.inputs, self.force)

    def write(self, output: Output) -> None:
        write_outputs([output], self.inputs, self.force)

    def call(self, name: str, *words: object) -> bool:
        """Run the program, and say whether it got to its end."""
        print(f"== {name}", flush=True)
        start = time.monotonic()
        done = call_program(*self.plugins, *words, stdout=None)
        return self.conclude(name, done, time.monotonic() - start)

    def take_turns(self) -> None:
        for number in count(1):
            if not self.waiting:
                return
            print(f"== round {number}, of {len(self.waiting)} sweeps", flush=True)
            for sweep in list(self.waiting):
                if done := sweep.take_turn():
                    self.waiting.remove(sweep)
                    print(f"== {sweep.name}\n{done.stdout}", end="", flush=True)
                    self.conclude(sweep.name, done, sweep.seconds)

    def conclude(self, name: str, done: CompletedProcess[str], seconds: float) -> bool:
        print(done.stderr, end="", file=sys.stderr, flush=True)
        print(f"== {name} took {seconds:.0f} s", flush=True)
        self.has_failed |= done.returncode != 0
        if done.returncode not in (0, 1):
            cause = done.stderr.strip().rpartition("\n")[2].removeprefix("fringebench: ")
            self.not_run.append(f"{name} stopped: {cause or f'status {done.returncode}'}")
        return done.returncode in (0, 1)

    def ceilings(self) -> Path:
        if not self.has_ceilings:
            print("== ceilings", flush=True)
            machine = output_of(*self.plugins, "machine", "--json", "--disk", self.out)
            self.write(Output(self.machine, MACHINE, machine.encode()))
            self.has_ceilings = True
        return self.machine

    def has_data(self) -> bool:
        data = self.out / "data"
        if (data / "akern.h5").exists():  # The last file that is written.
            return True
        array = [f"--{name}={value}" for name, value in self.array.items()]
        return self.call("data", "generate", "snapshot", "--out", data, *array)

    def measure(self, name: str, *words: object) -> None:
        if any(fnmatch.fnmatch(name, pattern) for pattern in self.options.texts("--skip")):
            self.not_run.append(f"{name} was left out on request")
        elif "--data" in words and not self.has_data():
            self.not_run.append(f"{name} was left out, because its data are missing")
        else:
            shared = ("--ceilings", self.ceilings(), "--out", self.out / name)
            words += (*shared, *self.options.texts("options"))
            if self.in_turns:
                self.waiting.append(TurnTaker(name, [*self.plugins, *words]))
            else:
                self.call(name, *words)

    @cached_property
    def unavailable(self) -> dict[str, str]:
        listing = json.loads(output_of("list", "--json"))
        return {entry["name"].lower(): entry["reason"] for entry in listing["unavailable"]}

    def lacking_back_end(self, file: dict[str, Any]) -> str:
        """A sweep for a GPU would only repeat its baseline on a machine that has none."""
        variants = file.get("variants")
        is_for_gpu = isinstance(variants, list) and any(str(v).startswith("cuda") for v in variants)
        return self.unavailable.get("cuda", "") if is_for_gpu else ""

    def sweep(self, path: Path, file: dict[str, Any], keys: dict[str, Any]) -> str:
        """Measure a sweep file, and return its kernel."""
        words = self.snapshot_words() if keys.get("snapshot") is True else []
        words += self.peer_words(path.stem, keys.get("peers"))
        is_chosen = any(word.startswith("--counters") for word in self.options.texts("options"))
        counters = keys.get(
            "counters", "quick" if self.in_turns or self.options["--full"] else None
        )
        if counters and not is_chosen:
            words += ["--counters", counters]
        if why_not := self.lacking_back_end(file):
            self.not_run.append(f"{path.stem} was left out: {why_not}")
        else:
            self.measure(path.stem, "sweep", path, *words)
        return str(file.get("kernel"))

    def measure_the_rest(self, covered: set[str]) -> None:
        """Take the variants that the plug-ins bring, and the kernels that had no sweep."""
        built_in, kernels = (
            json.loads(output_of(*plugins, "list", "--json"))["kernels"]
            for plugins in ([], self.plugins)
        )
        own = {(k["name"], variant["name"]) for k in built_in for variant in k["variants"]}
        for kernel in kernels:
            name = kernel["name"]
            if added := [v["name"] for v in kernel["variants"] if (name, v["name"]) not in own]:
                variants = ",".join(dict.fromkeys(["reference", "default", *added]))
                self.measure(f"{name}-plugins", "run", name, f"--variant={variants}")
            elif name not in covered:
                default = next(v for v in kernel["variants"] if v["name"] == kernel["default"])
                choice = ("--variant=reference,default", "--set=threads=1,all")
                precision = f"--set=precision={default['precisions'][0]}"
                self.measure(name, "run", name, *choice, precision)


def main(options: Options) -> int:
    folder = Path(options["--sweeps"] or (PARAMS if options["--full"] else PARAMS / "study"))
    if not (sweeps := sorted(folder.absolute().glob("*.toml"))):
        raise InputError(f"{folder}: holds no sweep files; name a folder of .toml files")
    files = {path: _sweep_file(path) for path in sweeps}
    study = Study(options, sweeps)
    study.check_outputs()
    study.out.mkdir(parents=True, exist_ok=True)
    try:
        study.measure_the_rest({study.sweep(path, *files[path]) for path in sweeps})
        study.take_turns()
        not_run = "".join(f"{line}\n" for line in study.not_run)
        study.write(Output(study.out / NOT_RUN, NOT_RUN_LIST, not_run.encode(errors="replace")))
        words = [*study.plugins, "report", study.out, "--out", study.out / "report"]
        words += [f"--author={name}" for name in [options["--author"] or _login_name()] if name]
        report = call_program(*words, *["--force"] * study.force, stdout=None, stderr=None)
    except KeyboardInterrupt:
        print("fringebench: interrupted; repeat the command to go on", file=sys.stderr)
        return 130
    finally:
        for sweep in study.waiting:
            sweep.close()
    print(not_run, end="", file=sys.stderr)
    return 2 if report.returncode else int(study.has_failed)
