"""Observations and sky models with a known right answer. They are written to the current folder."""

import struct
from pathlib import Path

import numpy as np
from measurement_sets import tables

C = 299792458.0


def fill(path, rows):
    with tables.table(path, readonly=False, ack=False) as t:
        first = t.nrows()
        t.addrows(len(rows))
        for i, row in enumerate(rows):
            for name, value in row.items():
                t.putcell(name, first + i, value)


def write_set(
    path,
    sources,
    centre=(150.0, 40.0),
    corr=(9, 10, 11, 12),
    antennas=12,
    times=24,
    radius=400.0,
    hertz=(1.4e9, 1.41e9, 1.42e9, 1.43e9),
):
    """A noiseless 6-hour track. A source is (l, m, flux in each correlation or in all)."""
    rng = np.random.default_rng(1)
    lat, dec = np.radians([50.0, centre[1]])
    east, north = rng.uniform(-radius, radius, (2, antennas))
    xyz = np.stack([-np.sin(lat) * north, east, np.cos(lat) * north], 1)
    a1, a2 = (np.tile(a, times) for a in np.triu_indices(antennas, 1))
    hour = np.repeat(np.linspace(-3, 3, times), len(a1) // times)
    h, (x, y, z) = hour * np.pi / 12, (xyz[a2] - xyz[a1]).T
    r = x * np.cos(h) - y * np.sin(h)
    uvw = np.stack(
        [
            x * np.sin(h) + y * np.cos(h),
            z * np.cos(dec) - r * np.sin(dec),
            r * np.cos(dec) + z * np.sin(dec),
        ],
        1,
    )
    hertz = np.asarray(hertz, float)
    data = np.zeros((len(a1), len(hertz), len(corr)), complex)
    for east_cosine, north_cosine, flux in sources:
        path_m = uvw @ [
            east_cosine,
            north_cosine,
            np.sqrt(1 - east_cosine * east_cosine - north_cosine * north_cosine) - 1,
        ]
        data += np.exp(2j * np.pi * np.outer(path_m, hertz) / C)[..., None] * np.asarray(flux)
    shape = list(data.shape[1:])
    tables.default_ms(
        path,
        tables.maketabdesc(
            [
                tables.makearrcoldesc("DATA", 0j, shape=shape, valuetype="complex"),
                tables.makearrcoldesc("WEIGHT_SPECTRUM", 0.0, shape=shape, valuetype="float"),
            ]
        ),
    ).close()
    site = 6371e3 * np.array([np.cos(lat), 0, np.sin(lat)])
    fill(
        path + "/ANTENNA",
        [
            {"NAME": f"A{i}", "POSITION": site + p, "DISH_DIAMETER": 12.0, "MOUNT": "ALT-AZ"}
            for i, p in enumerate(xyz)
        ],
    )
    width = np.full(len(hertz), hertz[1] - hertz[0])
    fill(
        path + "/SPECTRAL_WINDOW",
        [
            {
                "NUM_CHAN": len(hertz),
                "CHAN_FREQ": hertz,
                "MEAS_FREQ_REF": 5,
                "CHAN_WIDTH": width,
                "EFFECTIVE_BW": abs(width),
                "RESOLUTION": abs(width),
                "REF_FREQUENCY": hertz[0],
                "TOTAL_BANDWIDTH": abs(width).sum(),
            }
        ],
    )
    fill(
        path + "/POLARIZATION",
        [
            {
                "NUM_CORR": len(corr),
                "CORR_TYPE": np.array(corr, np.int32),
                "CORR_PRODUCT": np.zeros((len(corr), 2), np.int32),
            }
        ],
    )
    fill(path + "/DATA_DESCRIPTION", [{"SPECTRAL_WINDOW_ID": 0, "POLARIZATION_ID": 0}])
    direction = np.radians([centre])
    fill(
        path + "/FIELD",
        [
            {
                "NAME": "target",
                "PHASE_DIR": direction,
                "DELAY_DIR": direction,
                "REFERENCE_DIR": direction,
            }
        ],
    )
    fill(
        path + "/OBSERVATION",
        [{"TELESCOPE_NAME": "TEST", "TIME_RANGE": np.array([5e9 - 2e4, 5e9 + 2e4])}],
    )
    with tables.table(path, readonly=False, ack=False) as t:
        t.addrows(len(a1))
        ones = np.ones((len(a1), len(corr)), np.float32)
        for name, value in {
            "ANTENNA1": a1,
            "ANTENNA2": a2,
            "UVW": uvw,
            "DATA": data,
            "TIME": 5e9 + 3600 * hour,
            "TIME_CENTROID": 5e9 + 3600 * hour,
            "INTERVAL": 0 * hour + 10,
            "EXPOSURE": 0 * hour + 10,
            "FLAG": np.zeros(data.shape, bool),
            "WEIGHT": ones,
            "SIGMA": ones,
            "WEIGHT_SPECTRUM": np.ones(data.shape, np.float32),
        }.items():
            t.putcol(name, value)
    return tables.table(path, readonly=False, ack=False)


def weights_ignored():
    """Writes noisy.ms and dead.ms: a 1 Jy source, and unflagged values of weight zero."""
    with write_set("noisy.ms", [(0, 0, [1, 0, 0, 1])]) as t:
        data, weight = t.getcol("DATA"), t.getcol("WEIGHT_SPECTRUM")
        rng, shape = np.random.default_rng(2), data[:, 2].shape
        data[:, 2] += 100 * (rng.normal(size=shape) + 1j * rng.normal(size=shape))
        weight[:, 2] = 0
        t.putcol("DATA", data)
        t.putcol("WEIGHT_SPECTRUM", weight)
    with write_set("dead.ms", [(0, 0, [1, 0, 0, 1])]) as t:
        dead = t.getcol("ANTENNA1") == 0
        for name in ("DATA", "WEIGHT_SPECTRUM", "WEIGHT"):
            values = t.getcol(name)
            values[dead] = 0
            t.putcol(name, values)


def first_polarisation():
    """Writes polarised.ms (I = 1, Q = 0.3) and crossfirst.ms (order XY YX XX YY)."""
    write_set("polarised.ms", [(0, 0, [1.3, 0, 0, 0.7])]).close()
    write_set("crossfirst.ms", [(0, 0, [0.05, 0.05, 1, 1])], corr=(10, 11, 9, 12)).close()


def edge_flux_and_ghost():
    """Writes edge.ms and outside.ms: 1 Jy at 0.975 and 1.025 of half a field of 0.02 rad."""
    for name, pixels in (("edge.ms", 117), ("outside.ms", 123)):
        write_set(name, [(pixels / 12000, 0, 1)], antennas=24, times=60).close()


def corrected_data():
    """Writes calibrated.ms, whose DATA is raw and whose CORRECTED_DATA is calibrated."""
    with write_set("calibrated.ms", [(0, 0, [1, 0, 0, 1])]) as t:
        data = t.getcol("DATA")
        t.addcols(tables.makearrcoldesc("CORRECTED_DATA", 0j, shape=[4, 4], valuetype="complex"))
        t.putcol("CORRECTED_DATA", data)
        t.putcol("DATA", 0.3 * data)


def fits_header():
    """Writes icrs.ms: a 1 Jy source at a phase centre in ICRS."""
    write_set("icrs.ms", [(0, 0, [1, 0, 0, 1])]).close()
    with tables.table("icrs.ms/FIELD", readonly=False, ack=False) as t:
        t.putcolkeyword("PHASE_DIR", "MEASINFO", {"type": "direction", "Ref": "ICRS"})


def b1950_centre():
    """Writes old.ms, whose phase centre is in B1950."""
    write_set("old.ms", [(0.002, 0.001, [1, 0, 0, 1])]).close()
    with tables.table("old.ms/FIELD", readonly=False, ack=False) as t:
        t.putcolkeyword("PHASE_DIR", "MEASINFO", {"type": "direction", "Ref": "B1950"})


def predict_labels():
    """Writes circular.ms, reordered.ms and sky.txt, whose central source is polarised."""
    write_set("circular.ms", [(0, 0, 1)], corr=(5, 6, 7, 8)).close()
    write_set("reordered.ms", [(0, 0, 1)], corr=(9, 12, 10, 11)).close()
    with Path("sky.txt").open("w") as f:
        f.write(
            "format = Name, Type, Ra, Dec, I, Q, U, V\n"
            "a, POINT, 10:00:00, 40.00.00, 1, 0.3, 0.2, 0.1\n"
        )


def gaussian_angle():
    """Writes north.ms at Dec 80, and three models of a Gaussian 2.6 degrees from it."""
    write_set("north.ms", [(0, 0, 1)], centre=(0, 80), antennas=5, times=4).close()
    head, row = (
        "format = Name, Type, Ra, Dec, I, MajorAxis, MinorAxis, Orientation",
        "a, GAUSSIAN, 01:00:00, 80.00.00, 1, 60, 15, 30",
    )
    with Path("gaussian.txt").open("w") as f:
        f.write(f"{head}\n{row}\n")
    with Path("absolute.txt").open("w") as f:
        f.write(f"{head}, OrientationIsAbsolute\n{row}, true\n")
    # The same Gaussian as points on the sphere, with its angle from the north at the source.
    x, w = np.polynomial.hermite_e.hermegauss(24)
    sigma, angle, dec = (
        np.radians(1 / 3600) / np.sqrt(8 * np.log(2)),
        np.radians(30),
        np.radians(80),
    )
    with Path("points.txt").open("w") as f:
        f.write("format = Name, Ra, Dec, I\n")
        for i, j in np.ndindex(24, 24):
            east_cosine = sigma * (60 * x[i] * np.sin(angle) + 15 * x[j] * np.cos(angle))
            north_cosine = sigma * (60 * x[i] * np.cos(angle) - 15 * x[j] * np.sin(angle))
            n = np.sqrt(1 - east_cosine * east_cosine - north_cosine * north_cosine)
            ra = np.radians(15) + np.arctan2(
                east_cosine, n * np.cos(dec) - north_cosine * np.sin(dec)
            )
            own_dec = np.arcsin(north_cosine * np.cos(dec) + n * np.sin(dec))
            flux = w[i] * w[j] / w.sum() ** 2
            f.write(f"p{i}_{j}, {ra:.15f}rad, {own_dec:.15f}rad, {flux:.15e}\n")


def rotation_measure():
    """Writes any.ms and calibrator.lsm, a Tigger model whose source has a rotation measure."""
    write_set("any.ms", [(0, 0, 1)]).close()
    with Path("calibrator.lsm").open("w") as f:
        f.write(
            "#format: name ra_d dec_d i q u v rm freq0 spi\n"
            "cal 150 40 15 0.04 -0.07 0 2.0 1.4e9 -1.2\n"
        )


def vdif_16_bit():
    """Writes wide.vdif: two threads of real 16-bit samples, 8192 a second."""
    codes = np.random.default_rng(3).integers(0, 65536, (8, 2, 1024)).astype("<u2")
    with Path("wide.vdif").open("wb") as f:
        for frame, thread in np.ndindex(8, 2):
            words = (
                1000,
                40 << 24 | frame,
                1 << 29 | (2048 + 32) // 8,
                15 << 26 | thread << 16 | 1,
                0,
                0,
                0,
                0,
            )
            f.write(struct.pack("<8I", *words) + codes[frame, thread].tobytes())


CASES = (
    weights_ignored,
    first_polarisation,
    edge_flux_and_ghost,
    corrected_data,
    fits_header,
    b1950_centre,
    predict_labels,
    gaussian_angle,
    rotation_measure,
    vdif_16_bit,
)
