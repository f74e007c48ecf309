"""The rule for outputs: a command replaces only its own kind of file, and never an input."""

import glob
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from analysis.fields import InputError

_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
_REMEDY = "name another output, or replace it with --force"


@dataclass(frozen=True)
class Kind:
    name: str
    recognises: Callable[[Path], bool]
    may_stream: bool = False  # To a pipe, a device or an open descriptor.


@dataclass(frozen=True)
class Output:
    path: Path
    kind: Kind
    contents: bytes = b""

    @property
    def target(self) -> Path:
        """Follow links, which stay as they are."""
        return Path(os.path.realpath(self.path))

    @property
    def is_stream(self) -> bool:
        is_special = self.path.exists() and not (self.path.is_file() or self.path.is_dir())
        return self.kind.may_stream and (is_special or str(self.path).startswith(_DESCRIPTORS))


def _identity(path: Path) -> object:
    """Give what all the names of a file share, whether or not it exists yet."""
    if not path.exists():
        return os.path.realpath(path)
    status = path.stat()
    return status.st_dev, status.st_ino


def _check_replaceable(output: Output, force: bool) -> None:
    path = output.path
    if not os.path.lexists(output.target):
        if not (parent := next(p for p in output.target.parents if os.path.lexists(p))).is_dir():
            raise InputError(f"{parent}: is not a folder; name another output")
        return
    if not path.is_file():
        raise InputError(f"{path}: is a folder or a special file; name another output")
    if force:
        return
    status = path.stat()
    is_same = status.st_size == len(output.contents) and path.read_bytes() == output.contents
    if status.st_size and not is_same and not output.kind.recognises(path):
        raise InputError(f"{path}: exists and is not {output.kind.name}; {_REMEDY}")
    if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
        raise InputError(f"{path}: exists and is read-only; {_REMEDY}")


def check_outputs(outputs: list[Output], inputs: Iterable[Path], force: bool) -> None:
    read = {_identity(path): path for path in inputs}
    written = set()
    for output in outputs:
        identity = _identity(output.path)
        if identity in read:
            other = f" ({read[identity]})" if read[identity] != output.path else ""
            raise InputError(f"{output.path}: is an input{other}; name another output")
        if output.is_stream:
            continue
        if identity in written:
            raise InputError(f"{output.path}: is named for two outputs; name another output")
        written.add(identity)
        _check_replaceable(output, force)


def _has_ended(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (PermissionError, OverflowError):
        return False
    except ProcessLookupError:
        return True
    return False


def _remove_abandoned_parts(target: Path) -> None:
    for part in target.parent.glob(f".{glob.escape(target.name)}.*.part"):
        pid = part.name.removeprefix(f".{target.name}.").removesuffix(".part")
        if pid.isdecimal() and _has_ended(int(pid)) and part.is_file():
            part.unlink(missing_ok=True)


def write_outputs(outputs: list[Output], inputs: Iterable[Path], force: bool) -> None:
    """Write none if one is refused. Each file appears whole, after all have been written."""
    check_outputs(outputs, inputs, force)
    parts: dict[Path, Path] = {}
    try:
        for output in (output for output in outputs if not output.is_stream):
            target = output.target
            target.parent.mkdir(parents=True, exist_ok=True)
            _remove_abandoned_parts(target)
            parts[target] = target.with_name(f".{target.name}.{os.getpid()}.part")
            parts[target].write_bytes(output.contents)
        for output in (output for output in outputs if output.is_stream):
            with output.path.open("ab") as stream:
                stream.write(output.contents)
        for target, part in parts.items():
            part.replace(target)
    finally:
        for part in parts.values():
            part.unlink(missing_ok=True)
