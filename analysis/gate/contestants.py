"""Turns a side of the gate into a program and its plug-in, building a revision where needed."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from analysis.fields import InputError

_PLUGIN_SUFFIXES = (".so", ".py")


@dataclass(frozen=True)
class Contestant:
    program: Path
    words: tuple[str, ...] = ()  # For each of its sweeps.


@dataclass(frozen=True)
class Recipe:
    """How a revision becomes a contestant."""

    repository: Path
    command: str
    artifact: str
    clones: Path


def own_program() -> Path:
    return Path(os.environ["FRINGEBENCH_PROGRAM"])


def _of_file(path: Path, *plugin_words: str) -> Contestant | None:
    if path.is_file() and path.suffix in _PLUGIN_SUFFIXES:
        return Contestant(own_program(), (f"--plugin={path.absolute()}", *plugin_words))
    return Contestant(path.absolute()) if path.is_file() and os.access(path, os.X_OK) else None


def _git(*words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *map(str, words)], capture_output=True, text=True, check=False)


def commit_of(side: str, recipe: Recipe) -> str:
    """Give nothing for a side that is a file. Raises InputError for one that cannot be had."""
    if _of_file(Path(side)):
        return ""
    revision = ("--quiet", "--verify", "--end-of-options", f"{side}^{{commit}}")
    if not (commit := _git("-C", recipe.repository, "rev-parse", *revision).stdout.strip()):
        raise InputError(
            f"{side}: is neither a program, a plug-in nor a revision; build it, or fetch it"
        )
    if not recipe.artifact or Path(recipe.artifact).is_absolute():
        raise InputError(
            f"{side}: is a revision; give the --artifact to measure, from the top of its checkout, "
            "and the --build that makes it"
        )
    return commit


def _built(side: str, commit: str, recipe: Recipe) -> Path:
    """A clone lets the build record its own commit, and leaves the repository as it is."""
    tree = (recipe.clones / commit).absolute()
    tree.parent.mkdir(parents=True, exist_ok=True)
    source = _git("-C", recipe.repository, "rev-parse", "--absolute-git-dir").stdout.strip()
    steps = [("clone", "--quiet", "--shared", "--no-checkout", source, tree)] * (not tree.exists())
    # A shallow source cannot be shared, and its clone lacks what no branch reaches.
    fetch = ("-C", tree, "fetch", "--quiet", "--update-shallow", source, commit)
    checkout = ("-C", tree, "checkout", "--quiet", "--detach", commit)
    for words in (*steps, fetch, checkout):
        if (done := _git(*words)).returncode != 0:
            raise InputError(f"{side}: cannot be checked out in {tree}: {done.stderr.strip()}")
    if recipe.command:
        print(f"Building {side} in {tree}", file=sys.stderr)
        prefix = own_program().parent.parent
        environment = os.environ | {
            "FRINGEBENCH_INCLUDE": str(prefix / "include"),
            "fringebench_ROOT": str(prefix),
        }
        done = subprocess.run(
            ["sh", "-c", f"exec 2>&1\n{recipe.command}"],
            cwd=tree,
            env=environment,
            stdout=subprocess.PIPE,
            errors="replace",
            check=False,
        )
        if done.returncode != 0:
            print(done.stdout[-4000:], file=sys.stderr)
            raise InputError(f"{side}: does not build; the end of its output is above")
    return tree / recipe.artifact


def contestant_of(side: str, recipe: Recipe) -> Contestant:
    commit = commit_of(side, recipe)
    path = _built(side, commit, recipe) if commit else Path(side)
    if found := _of_file(path, *[f"--label=commit={commit}"] * bool(commit)):
        return found
    raise InputError(f"{side}: has no program or plug-in {recipe.artifact}; check --artifact")
