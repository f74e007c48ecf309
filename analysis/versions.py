"""Which version of its variant's code a record is of, and the order of versions."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from analysis.folder import Folder
from analysis.records import Record, grouped


@dataclass(frozen=True)
class Version:
    commit: str  # Empty if it is not known.
    checksum: str  # Of the plug-in or the program, where the commit does not say all.
    plugin: str = field(compare=False)  # Empty for the program's own variants.
    compiler: str = field(compare=False)
    ancestors: float | None = field(compare=False)
    started: str = field(compare=False)  # When the record was measured, if it says.

    @property
    def name(self) -> str:
        commit = self.commit[:8] if re.fullmatch("[0-9a-f]{12,}", self.commit) else self.commit
        if not self.checksum:
            return commit or "unknown"
        return f"{commit}+{self.checksum[:6]}" if commit else f"build {self.checksum[:8]}"

    @property
    def description(self) -> str:
        known = f"commit {self.name.partition('+')[0]}" if self.commit else "an unknown commit"
        known += f" of {self.plugin}" * bool(self.plugin)
        known += " with uncommitted changes" * bool(self.commit and self.checksum)
        return known + f", built by {self.compiler}" * (self.compiler not in ("", "Python"))


def version_of(record: Record, folder: Folder) -> Version:
    """A record without a provenance is taken for the program's, unless a plug-in was loaded."""
    own, started = record.fields.table("provenance"), record.fields.optional_text("started")
    if record.fields.has("provenance"):
        commit = own.optional_text("commit")
        checksum = own.optional_text("checksum") * (own.flag("has_changes") or not commit)
        plugin, compiler = own.optional_text("plugin"), own.optional_text("compiler")
        return Version(
            commit, checksum, plugin, compiler, own.optional_number("ancestors"), started
        )
    build = folder.machine.fields.table("build")
    if plugins := folder.machine.fields.tables("plugins"):
        checksum = "".join(plugin.text("checksum") for plugin in plugins)
        return Version("", checksum, "the program or its plug-ins", "", None, started)
    commit = build.table("commit").optional_text("value")
    checksum = build.optional_text("checksum") * (bool(build.optional_text("diff")) or not commit)
    return Version(commit, checksum, "", build.text("compiler"), None, started)


def in_order(versions: Iterable[Version]) -> list[Version]:
    """Give each once, oldest first: by ancestry where all have it, and else as first measured."""
    groups = grouped(versions, lambda version: version).values()
    distinct = [min(same, key=lambda v: (v.ancestors is None, v.started)) for same in groups]
    has_ancestry = all(version.ancestors is not None for version in distinct)
    return sorted(
        distinct,
        key=lambda v: (
            (v.ancestors or 0, bool(v.checksum), v.started)
            if has_ancestry
            else (0, False, v.started)
        ),
    )
