"""Reads each side of a comparison as runs of points, and matches the points."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from analysis.fields import InputError
from analysis.files import SMALL_FILE_BYTES, read_text
from analysis.folder import Folder, read_folder
from analysis.records import Record, grouped, text_of
from analysis.versions import version_of

MARK = "interleaved"  # A file that `gate` writes, with the same text on both sides.
BUDGETS = "budgets"  # A folder beside the runs, with result folders that are not judged.
MACHINE_FACTS = ("Processor", "GPU", "Job", "Caches", "Governor")
BUILD_FACTS = ("Compiler", "Libraries")

Runs = dict[str, Record]  # One point's records, by the name of their result folder.
Key = tuple[str, str, str, frozenset[tuple[str, str]]]


@dataclass(frozen=True)
class Side:
    folders: list[Folder]
    points: dict[Key, Runs]
    mark: bytes
    facts: list[dict[str, str]]  # Of each folder.
    repeats: dict[str, set[str]] = field(default_factory=dict)  # A run's, itself included.
    budgets: list[Folder] = field(default_factory=list)

    def fact(self, label: str) -> list[str]:
        """List the values that the folders have for a fact of the machine or the build."""
        values = {facts.get(label, "none") for facts in self.facts}
        return sorted({"unknown" if v.startswith("unknown") else v for v in values})

    def commits(self) -> list[str]:
        """List those of the plug-ins' variants, or without any the program's."""
        versions = [
            version_of(r, f) for f in self.folders for r in f.records if r.fields.has("provenance")
        ]
        return sorted({v.commit or "unknown" for v in versions if v.plugin}) or self.fact("Commit")

    def notes(self, label: str) -> list[str]:
        return [f"{label}, {f.name}: {note}" for f in self.folders for note in f.notes]

    def parameters(self, kernel: str, variant: str) -> set[str]:
        return {name for key in self.points if key[:2] == (kernel, variant) for name, _ in key[3]}


@dataclass(frozen=True)
class Match:
    """A point on both sides. One of them may have no runs."""

    base: Runs
    new: Runs
    has_other_inputs: bool = False  # NEW has these settings, but with another input checksum.

    @property
    def record(self) -> Record:
        return next(iter((self.new or self.base).values()))


def key_of(record: Record) -> Key:
    params = frozenset((name, text_of(value)) for name, value in record.params.items())
    return record.kernel, record.variant, record.input_checksum, params


def _result_folders(path: Path) -> list[Path]:
    if (path / "records.jsonl").exists() or not path.is_dir():
        return [path]
    inner = [p for p in path.iterdir() if (p / "records.jsonl").exists()]
    return sorted(inner) or [path]


def _repeats(folders: list[Folder]) -> dict[str, set[str]]:
    """Find the runs of one sweep file that share a point, which its shards do not."""
    repeats: dict[str, set[str]] = {}
    for same in grouped(folders, lambda folder: repr(folder.sweep)).values():
        by_points = grouped(same, lambda folder: frozenset(map(key_of, folder.records)))
        for keys, own in by_points.items():
            names = {f.path.name for other, fs in by_points.items() if keys & other for f in fs}
            repeats |= {folder.path.name: names for folder in own}
    return repeats


def mark_in(path: Path) -> bytes:
    is_marked = (path / MARK).is_file()
    return read_text(path / MARK, most_bytes=SMALL_FILE_BYTES).encode() if is_marked else b""


def machine_of(folder: Folder) -> tuple[str, ...]:
    """Give what the folders of one kind of machine share."""
    facts = dict(folder.machine.facts)
    return tuple(facts.get(name, "").partition("unknown")[0] for name in MACHINE_FACTS)


def read_side(path: Path) -> Side:
    folders = []
    points: dict[Key, Runs] = {}
    for place in _result_folders(path):
        folders.append(read_folder(place))
        for record in folders[-1].records:
            if points.setdefault(key_of(record), {}).setdefault(place.name, record) is not record:
                raise InputError(
                    f"{place / 'records.jsonl'}: holds a point of '{record.variant}' twice; "
                    "keep each run in a result folder of its own"
                )
    budgets = [read_folder(p.parent) for p in sorted(path.glob(f"{BUDGETS}/*/records.jsonl"))]
    facts = [dict(folder.machine.facts) for folder in folders]
    return Side(folders, points, mark_in(path), facts, _repeats(folders), budgets)


def differences(base: Side, new: Side, labels: tuple[str, ...]) -> list[str]:
    """Name the facts that are not the same in every folder."""
    return [
        f"{label}: {' or '.join(base.fact(label))} in BASE, {' or '.join(new.fact(label))} in NEW"
        for label in labels
        if len({*base.fact(label), *new.fact(label)}) > 1
    ]


def match(base: Side, new: Side, notes: list[str]) -> list[Match]:
    """Pair the points. A parameter that a variant has on one side only does not part them."""
    one_sided: dict[tuple[str, str], set[str]] = {}
    for kind in sorted({key[:2] for key in base.points} & {key[:2] for key in new.points}):
        if names := base.parameters(*kind) ^ new.parameters(*kind):
            one_sided[kind] = names
            notes.append(f"{' '.join(kind)} has on one side only: {', '.join(sorted(names))}.")

    def shared(key: Key) -> Key:
        ignored = one_sided.get(key[:2], set())
        return *key[:3], frozenset(pair for pair in key[3] if pair[0] not in ignored)

    counts = Counter(map(shared, base.points)) | Counter(map(shared, new.points))
    before, after = (
        {shared(key) if counts[shared(key)] == 1 else key: runs for key, runs in points.items()}
        for points in (base.points, new.points)
    )
    added = {(*key[:2], key[3]) for key in after.keys() - before.keys()}
    return [
        Match(before.get(key, {}), after.get(key, {}), (*key[:2], key[3]) in added)
        for key in before | after
    ]
