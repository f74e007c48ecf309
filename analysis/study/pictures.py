"""The uv coverage and the dirty image of the data that a sweep was measured on."""

import io
import math
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from analysis.fields import InputError
from analysis.folder import Folder
from analysis.study.catalogue import output_of
from analysis.study.document import Block, Paragraph, Plot

COVERAGE, IMAGE = "uv-coverage", "dirty-image"
MAX_DATA_BYTES = 2 << 30
MAX_PICTURE_BYTES = 4 << 20
_COVERAGE_CELLS = 512
_IMAGE_PIXELS = 768
_CAPTIONS = {
    COVERAGE: "The uv coverage, with its mirror image. Dark cells hold a visibility.",
    IMAGE: "The dirty image of the whole field, with uniform weighting. It takes only the "
    f"baselines that fit a grid of {_IMAGE_PIXELS} cells a side, and a dot shows the brightest "
    "of 4 by 4 pixels.",
}


def _png(values: NDArray[np.float64], half: float, labels: tuple[str, str], bar: str) -> bytes:
    figure = Figure(figsize=(6.6, 4.2))
    axes = figure.add_axes((0.17, 0.12, 0.66, 0.85))
    extent = (-half, half, -half, half)
    shown = axes.imshow(values, "cividis" if bar else "Greys", origin="lower", extent=extent)
    axes.set(xlabel=labels[0], ylabel=labels[1])
    if bar:
        figure.colorbar(shown, label=bar)
    output = io.BytesIO()
    figure.savefig(output, format="png", dpi=130, metadata={"Software": None})
    return output.getvalue()


def _square(data: Path, theta: float, cells: int, output: str, *options: object) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "output"
        field = (f"--theta={theta!r}", f"--lambda={cells / theta!r}", "--clip")
        output_of("image", *field, output, path, *options, data.absolute() / "vis.h5")
        return path.read_bytes()


def _make(data: Path, theta: float, width: float) -> dict[str, bytes]:
    cells, pixels = _COVERAGE_CELLS, _IMAGE_PIXELS
    grid = np.frombuffer(_square(data, cells / width, cells, "--grid", "--psf"), complex)
    coverage = (grid != 0).reshape(cells, cells).astype(np.float64)
    kernels = ("--wkern", data.absolute() / "wkern.h5") if (data / "wkern.h5").exists() else ()
    image = np.frombuffer(_square(data, theta, pixels, "--image", *kernels), np.float64)
    peaks = image.reshape(pixels // 4, 4, pixels // 4, 4).max(axis=(1, 3))
    uv = ("u (thousand wavelengths)", "v (thousand wavelengths)")
    return {
        COVERAGE: _png(coverage, width / 2e3, uv, ""),
        IMAGE: _png(
            peaks / (peaks.max() or 1),
            math.degrees(theta / 2),
            ("l (degrees)", "m (degrees)"),
            "Brightness over its peak",
        ),
    }


def sources_of(folder: Folder) -> list[Path]:
    """Name the files that a folder's pictures may come from."""
    files = [folder.path / f"{name}.png" for name in _CAPTIONS]
    if "data" in folder.sweep:
        files += (folder.path / str(folder.sweep["data"])).glob("*.h5")
    return files


def _pictures(folder: Folder) -> dict[str, bytes]:
    stored = {name: folder.path / f"{name}.png" for name in _CAPTIONS}
    if all(p.is_file() and p.stat().st_size <= MAX_PICTURE_BYTES for p in stored.values()):
        return {name: path.read_bytes() for name, path in stored.items()}
    data = folder.path / str(folder.sweep["data"])
    theta, width = (folder.records[0].params.get(name) for name in ("theta", "lambda"))
    if not (
        isinstance(theta, int | float) and isinstance(width, int | float) and theta * width > 0
    ):
        raise InputError("its records have no theta and lambda")
    if not (data / "vis.h5").is_file():
        raise InputError("its vis.h5 is no longer where sweep.toml says")
    if (data / "vis.h5").stat().st_size > MAX_DATA_BYTES:
        raise InputError(f"its vis.h5 is beyond the limit of {MAX_DATA_BYTES >> 30} GiB")
    return _make(data, theta, width)


def pictures(folders: list[Folder]) -> list[Block]:
    """Show the data of the first sweep that had any and whose data can be read."""
    with_data = [folder for folder in folders if "data" in folder.sweep]
    with_data.sort(key=lambda folder: not (folder.path / f"{IMAGE}.png").exists())
    reason = "No sweep was run with --data, so there is no uv coverage or dirty image to show."
    for folder in with_data[:3]:
        try:
            found = _pictures(folder)
        except InputError as error:
            reason = f"The data of the sweep {folder.name} are not shown: {error}."
        else:
            plots = (Plot(name, _CAPTIONS[name], image, "png") for name, image in found.items())
            return [Paragraph(f"These are the data of the sweep {folder.name}."), *plots]
    return [Paragraph(reason)]
