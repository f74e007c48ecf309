"""Answers the requests of kernels/python/ inside the process that loaded a plug-in."""

import ctypes
import importlib
import importlib.metadata
import itertools
import json
import os
import runpy
import shlex
import sys
import traceback
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

# NumPy's BLAS would otherwise use every core, whatever the point's `threads`.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from fringebench.variants import Unsuited, Variant, registered


def _value(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    interface = given | {"data": tuple(given["data"]), "shape": tuple(given["shape"]), "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def _described(variant: Variant, index: int) -> dict[str, Any]:
    """Import its packages now, so that no point's preparation pays for that."""
    options = variant.options
    libraries = {"python": sys.version.split()[0], "numpy": np.__version__}
    why_missing = None
    for package, module in options.get("packages", {}).items():
        try:
            importlib.import_module(module)
            libraries[package] = importlib.metadata.version(package)
        except ImportError as error:
            command = shlex.join([sys.executable, "-m", "pip", "install", package])
            why_missing = f"{variant.name} needs {package} ({error}); install it with: {command}"
    return {
        "index": index,
        "kernel": variant.kernel.name,
        "name": variant.name,
        "idea": variant.idea,
        "precisions": list(options.get("precisions", ("f64", "f32"))),
        "threaded": options.get("threaded", False),
        "parameters": [asdict(parameter) for parameter in options.get("parameters", ())],
        "tolerance": options.get("tolerance"),
        "own_epsilon": options.get("own_epsilon", False),
        "libraries": libraries,
        "why_missing": why_missing,
    }


class _Actions:
    def __init__(self) -> None:
        self._instances: dict[int, tuple[Variant, Any]] = {}
        self._numbers = itertools.count()

    def load(self, path: str) -> list[dict[str, Any]]:
        first = len(registered)
        # Only last and for now, because a plug-in may have the name of the package that it calls.
        folder = str(Path(path).resolve().parent)
        sys.path.append(folder)
        runpy.run_path(path, run_name="fringebench_plugin")
        sys.path.remove(folder)
        if len(registered) == first:
            raise ValueError("it registers no variant; use a decorator of fringebench.variants")
        return [_described(variant, n) for n, variant in enumerate(registered) if n >= first]

    def create(self, variant: int) -> int:
        number = next(self._numbers)
        self._instances[number] = registered[variant], registered[variant].implementation()
        return number

    def drop(self, instance: int) -> None:
        del self._instances[instance]

    def prepare(self, instance: int, problem: dict[str, Any], values: dict[str, Any]) -> None:
        variant, own = self._instances[instance]
        own.prepare(variant.kernel.problem(**{k: _value(v) for k, v in problem.items()}), values)

    def call(self, instance: int, method: str, arrays: list[Any]) -> None:
        getattr(self._instances[instance][1], method)(*map(_value, arrays))


def _explained(error: BaseException) -> str:
    """Say what was raised, and at the last line of the plug-in that led there."""
    text = f"{type(error).__name__}: {error}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__") == "fringebench_plugin":
            return f"{Path(frame.f_code.co_filename).name}, line {line}: {text}"
    return text


_actions = _Actions()
_last_reply = [ctypes.create_string_buffer(0)]


def _answer(text: bytes) -> int:
    try:
        request = json.loads(text)
        reply = json.dumps({"result": getattr(_actions, request.pop("action"))(**request)})
    except Unsuited as error:
        reply = json.dumps({"unsuited": str(error)})
    except BaseException as error:  # Nothing may leave a callback, not even SystemExit.
        reply = json.dumps({"error": _explained(error)})
    _last_reply[0] = ctypes.create_string_buffer(reply.encode())
    return ctypes.addressof(_last_reply[0])


_callback = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(_answer)


def publish(address: int) -> None:
    """Store the address of the function that answers requests."""
    # Standard output carries the program's results.
    sys.stdout = sys.stderr
    ctypes.c_void_p.from_address(address).value = ctypes.cast(_callback, ctypes.c_void_p).value
