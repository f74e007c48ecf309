"""Measurement Sets, made and read by python-casacore."""

import tarfile
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from observations import noise, shared

tables = pytest.importorskip("casacore.tables")


def unpacked(name, folder):
    with tarfile.open(shared(f"observations/{name}.MS.tgz")) as archive:
        archive.extractall(folder)
    return folder / f"{name}.MS"


def opened(path, readonly=True):
    return tables.table(str(path), readonly=readonly, ack=False)


def _fill(path, rows):
    with opened(path, readonly=False) as table:
        table.addrows(len(rows))
        for index, row in enumerate(rows):
            for name, value in row.items():
                table.putcell(name, index, value)


def make_set(path, windows, centres_deg=((-10, 40),), seed=1):
    """Four antennas and three times in every window and field, with the rows shuffled."""
    rng = np.random.default_rng(seed)
    columns = [tables.makearrcoldesc(n, 0j, ndim=2, valuetype="complex") for n in ("DATA", "OTHER")]
    tables.default_ms(str(path), tables.maketabdesc(columns)).close()
    _fill(path / "SPECTRAL_WINDOW", [{"CHAN_FREQ": np.array(w, float)} for w in windows])
    _fill(path / "POLARIZATION", [{"CORR_TYPE": np.array([5, 8], np.int32)}])
    _fill(path / "DATA_DESCRIPTION", [{"SPECTRAL_WINDOW_ID": i} for i in range(len(windows))])
    fields = [{"NAME": f"F{i}", "PHASE_DIR": np.radians([c])} for i, c in enumerate(centres_deg)]
    _fill(path / "FIELD", fields)
    rows = []
    pairs = combinations_with_replacement(range(4), 2)
    for (first, second), time, field in product(pairs, range(3), range(len(fields))):
        uvw = rng.normal(size=3) * 100 * (first != second)
        for band, window in enumerate(windows):
            keys = {"ANTENNA1": first, "ANTENNA2": second, "FIELD_ID": field, "DATA_DESC_ID": band}
            values = {n: noise(rng, len(window), 2).astype(np.complex64) for n in ("DATA", "OTHER")}
            flags = {"FLAG": rng.random((len(window), 2)) < 0.2, "FLAG_ROW": rng.random() < 0.1}
            rows.append(keys | values | flags | {"TIME": 5e9 + 10 * time, "UVW": uvw})
    rng.shuffle(rows)
    _fill(path, rows)
    return path


def unflagged(path, column="DATA", keep=lambda row: row["ANTENNA1"] != row["ANTENNA2"]):
    """Every value that counts, by antennas, MJD, negated uvw, frequency and polarisation."""
    with opened(path / "SPECTRAL_WINDOW") as windows, opened(path / "DATA_DESCRIPTION") as bands:
        hertz = [windows.getcell("CHAN_FREQ", int(w)) for w in bands.getcol("SPECTRAL_WINDOW_ID")]
    names = ["ANTENNA1", "ANTENNA2", "FIELD_ID", "DATA_DESC_ID", "TIME", "UVW", "FLAG", "FLAG_ROW"]
    values = {}
    with opened(path) as table:
        for index in range(table.nrows()):
            row = {name: table.getcell(name, index) for name in (*names, column)}
            if row["FLAG_ROW"] or not keep(row):
                continue
            if "WEIGHT_SPECTRUM" in table.colnames():
                row["FLAG"] |= table.getcell("WEIGHT_SPECTRUM", index) == 0
            place = (row["ANTENNA1"], row["ANTENNA2"], row["TIME"] / 86400, *-row["UVW"])
            for channel, pol in np.argwhere(~row["FLAG"]):
                values[*place, hertz[row["DATA_DESC_ID"]][channel], pol] = row[column][channel, pol]
    return values
