"""`predict`, from the text of a sky model to the copy of a visibility file."""

from itertools import combinations

import h5py
import numpy as np
import pytest
from observations import noise, read, shared, write
from oracle import SPEED_OF_LIGHT
from program import choosing, exact_variants, fringebench, refusal

POLARISED = "polarised_equator.skymodel"
MODELS = ["lofar_patches.skymodel", "wsclean_components.txt", "tigger_field.txt", POLARISED]
BBS = "format = Name, Type, Ra, Dec, I, ReferenceFrequency='1e8', SpectralIndex"
TIGGER = "#format: name ra_d dec_d i"
ONE = f"{BBS}\na, POINT, 00:00:00, +00.30.00, 1\n"
UVW = np.array([[900.0, -300, 50], [-40, 700, 400], [10, 20, -30]])
HZ = np.array([0.8e8, 1.1e8, 1.7e8])


def group(name="vis", uvw=UVW, frequency=HZ, **more):
    members = {"uvw": uvw, "frequency": frequency, "time": 58000.0 + np.arange(len(uvw))}
    members["vis"] = np.ones((len(uvw), len(frequency), 1), np.complex64)
    return {f"{name}/{key}": values for key, values in (members | more).items()}


def response(ra_deg, dec_deg, uvw=UVW, frequency=HZ):
    """To a point of 1 Jy, with the phase centre at 0, 0."""
    ra, dec = np.radians([ra_deg, dec_deg])
    direction = [np.cos(dec) * np.sin(ra), np.sin(dec), np.cos(dec) * np.cos(ra) - 1]
    return np.exp(-2j * np.pi * np.outer(uvw @ direction, frequency) / SPEED_OF_LIGHT)


def words_for(folder, sky, datasets=None, centre="0,0"):
    (folder / "sky").write_bytes(sky.encode() if isinstance(sky, str) else sky)
    vis = write(folder / "vis.h5", datasets or group())
    flags = ["--sky", folder / "sky", "--out", folder / "out.h5", "--force"]
    return ["predict", *flags, *([f"--centre={centre}"] if centre else []), vis]


def predicted(folder, sky, *flags, **inputs):
    fringebench(*words_for(folder, sky, **inputs), *flags)
    return read(folder / "out.h5")


def fixture_error(folder, model, answer, *flags, sky=None):
    """The largest difference from the stored answer, over the flux scale."""
    path = shared(f"psv/{model}")
    data = read(path.with_suffix(".h5"))
    antennas = {name: data[name] for name in ("antenna1", "antenna2")}
    datasets = group("vis", data["uvw"], data["frequency"], **antennas)
    centre = ",".join(f"{angle:.17g}" for angle in np.degrees(data["phase_centre"]))
    out = predicted(folder, sky or path.read_bytes(), *flags, datasets=datasets, centre=centre)
    with h5py.File(path.with_suffix(".h5")) as file:
        return np.abs(out["vis/vis"] - data[answer]).max() / file.attrs["flux_scale"]


SMEARED = ["--integration", 20, "--channel-width", 2e6]


@pytest.mark.parametrize(
    ("model", "answer", "flags", "limit"),
    [
        *[(model, "vis", [], 1e-9) for model in MODELS],
        *[(model, "vis", ["--set", "precision=f32"], 5e-3) for model in MODELS],
        (MODELS[0], "vis_bbs", [], 2e-3),
        (POLARISED, "vis_circular", ["--feeds", "circular"], 1e-9),
        (POLARISED, "vis_time_smeared", SMEARED[:2], 1e-9),
        (POLARISED, "vis_frequency_smeared", SMEARED[2:], 1e-9),
        (POLARISED, "vis_smeared_sinc", SMEARED, 1e-9),
        (POLARISED, "vis_smeared_average", SMEARED, 5e-4),
    ],
)
def test_matches_the_fixtures(tmp_path, model, answer, flags, limit):
    assert fixture_error(tmp_path, model, answer, *flags) < limit


def test_every_variant_matches_the_fixture_with_jones_terms(tmp_path):
    jones = ["--jones", shared("psv/polarised_equator.h5")]
    for variant in {name for name, _, precision in exact_variants("psv") if precision == "f64"}:
        error = fixture_error(tmp_path, POLARISED, "vis_jones", *jones, *choosing(variant))
        assert error < 1e-9, variant


def as_typed(text):
    header, *rest = text.splitlines()
    lines = ["# format: see the manual", "", header, "# format = as above", ""]
    return "\n".join(lines + [f" {line.replace(',', ' , ')}\t# noted\n" for line in rest]).encode()


@pytest.mark.parametrize("model", [MODELS[0], MODELS[2]])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.upper().replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.lower().replace(" ", "\t").strip().encode("utf-16"),
        lambda text: text.replace(" ", "\u00a0").replace("-", "\u2212").encode(),
        as_typed,
    ],
)
def test_reads_models_as_people_save_them(tmp_path, model, saved):
    sky = saved(shared(f"psv/{model}").read_text())
    assert fixture_error(tmp_path, model, "vis", sky=sky) < 1e-9


R = HZ / 1e8


@pytest.mark.parametrize(
    ("sky", "flux"),
    [
        (
            f'{BBS}\n, , \n"a, b", , -00:01:00, -00.30.00, -2, , "[1, 2]"\nz,,0:0:0,0.0.0,0,,[1]',
            -2 * R ** (1 + 2 * np.log10(R)),
        ),
        ("format = I Dec Ra Name\n3 -0d30m00s -0.25deg a", 3),
        ("a -0 1 0 -0 30 0 2 0 0 0 1 0 0 0 0 1e8 bright near", 2 * R),
        (
            "#format: name i ra_d dec_sign dec_d dec_m i i_err spi spi2 freq0\n"
            "a 9 -0.25 - 0 30 -2 7 1 2 1e8",
            -2 * R ** (1 + 2 * np.log(R)),
        ),
    ],
)
def test_signs_columns_and_logarithms(tmp_path, sky, flux):
    expected = (flux * response(-0.25, -0.5))[..., None] * [1, 0, 0, 1]
    np.testing.assert_allclose(predicted(tmp_path, sky)["vis/vis"], expected, atol=1e-10)


@pytest.mark.parametrize(
    ("sky", "v"),
    [
        (f"{TIGGER} v spi freq0\na 0 0 1 2 1 1e8", 2 * R),
        (f"{BBS}, V\na, POINT, 0:0:0, 0.0.0, 1, , [1], 2", 2 * R**0),
    ],
)
def test_only_tigger_spectra_scale_the_polarised_flux(tmp_path, sky, v):
    np.testing.assert_allclose(predicted(tmp_path, sky)["vis/vis"][0, :, 1], 1j * v, atol=1e-12)


def test_baselines_keep_their_own_channels_and_the_rest_is_copied(tmp_path):
    rng = np.random.default_rng(1)
    datasets = {"notes": np.arange(3)}
    for k, (p, q) in enumerate(combinations([0, 2, 10, 11], 2)):
        datasets |= group(f"vis/{p}/{q}", rng.normal(0, 500, (k + 1, 3)), HZ[k % 3 :])
    datasets["vis/0/2/vis"] = np.ones((1, 3), complex)
    words = words_for(tmp_path, ONE, datasets, centre=None)
    assert "give --centre" in refusal(*words)
    with h5py.File(tmp_path / "vis.h5", "a") as file:
        file["vis/0/2"].attrs["phasecentre"] = [0, -1.5]
        file["vis/0/2/vis"].attrs["unit"] = "Jy"
    fringebench(*words)
    out = read(tmp_path / "out.h5")
    assert out.keys() == datasets.keys()
    for name, values in datasets.items():
        if name.endswith("/vis"):
            seen = response(0, 2, datasets[name[:-3] + "uvw"], datasets[name[:-3] + "frequency"])
            values = seen[..., None] * [1, 0, 0, 1]
        np.testing.assert_allclose(out[name], values, atol=1e-10)
    with h5py.File(tmp_path / "out.h5") as file:
        assert file["vis/0/2/vis"].attrs["unit"] == "Jy"
    with h5py.File(tmp_path / "vis.h5", "a") as file:
        file["vis/2/10"].attrs["phasecentre"] = [1, -1.5]
    assert "/vis/2/10: its 'phasecentre' differs" in refusal(*words)


def test_rows_beyond_one_batch(tmp_path):
    hz = np.linspace(1e8, 2e8, 1 << 16)
    rows = {"vis/0/1": np.vstack([UVW, -UVW, 2 * UVW]), "vis/0/2": 3 * UVW[:1]}
    datasets = {k: v for name, uvw in rows.items() for k, v in group(name, uvw, hz).items()}
    out = predicted(tmp_path, ONE, datasets=datasets)
    for name, uvw in rows.items():
        assert np.abs(out[f"{name}/vis"][..., 3] - response(0, 0.5, uvw, hz)).max() < 1e-9


def test_jones_terms_by_time_for_more_sources_than_one_part(tmp_path):
    # The stations and the channels make each source's share of a part large.
    hz = np.linspace(1e8, 2e8, 512)
    jones = noise(np.random.default_rng(2), 2, 5, 256, 2, 2, 2)
    table = {"jones": jones, "time": [58002.2, 58000.3], "frequency": [1e8, 2e8]}
    sky = TIGGER + "".join(f"\ns{k} {k / 10} 0.2 {k + 1}" for k in range(5))
    flags = ["--jones", write(tmp_path / "jones.h5", table)]
    out = predicted(tmp_path, sky, *flags, datasets=group("vis/3/200", UVW, hz))
    seen = np.array([(k + 1) * response(k / 10, 0.2, UVW, hz) for k in range(5)])
    p, q = (jones[[1, 1, 0], :, station].repeat(256, axis=2) for station in (3, 200))
    expected = np.einsum("src,rscij,rsckj->rcik", seen, p, q.conj()).reshape(3, 512, 4)
    np.testing.assert_allclose(out["vis/3/200/vis"], expected, atol=1e-8)


def w_kernel(theta, w, support=15, oversampling=4, side=64):
    """The transform of the far field exp(2πi w (1 - n)), as the SOW makes it."""
    l = (np.arange(side) - side // 2) * theta / side  # noqa: E741
    far = np.exp(2j * np.pi * w * (1 - np.sqrt(1 - l**2 - l[:, None] ** 2)))
    cells = np.arange(support) - support // 2 - np.arange(oversampling)[:, None] / oversampling
    waves = np.exp(2j * np.pi * cells[..., None] * l / theta) / side
    return np.einsum("ajm,ml,bil->abji", waves, far, waves, optimize=True)


def test_image_puts_a_source_at_large_w_on_its_pixel(tmp_path, image):
    theta, lam, side, east, north = 0.2, 640, 128, 37, -26
    l, m = np.array([east, north]) / lam  # noqa: E741
    rng = np.random.default_rng(3)
    planes = np.arange(-200.0, 201, 50)
    # At 1 m, metres are wavelengths. The w term turns this source's phase by up to 3.1 rad.
    uvw = np.column_stack([rng.uniform(-270, 270, (1500, 2)), rng.choice(planes, 1500)])
    sky = f"#format: name ra_rad dec_rad i\na {np.arcsin(l / np.sqrt(1 - m * m))} {np.arcsin(m)} 1"
    predicted(tmp_path, sky, datasets=group("vis", uvw, [SPEED_OF_LIGHT]))
    kernels = write(
        tmp_path / "w.h5", {f"wkern/{theta}/{w}/kern": w_kernel(theta, w) for w in planes}
    )
    flags = ["--theta", theta, "--lambda", lam, tmp_path / "out.h5"]
    pixels = image("--wkern", kernels, *flags).image
    place = (side // 2 + north, side // 2 + east)
    assert np.unravel_index(pixels.argmax(), pixels.shape) == place
    assert pixels[place] > 0.8 * image("--psf", *flags).image.max()
    assert abs(image(*flags).image[place]) < 0.3 * pixels[place]


def labelled(folder, label, depth, **more):
    words = words_for(
        folder,
        f"{TIGGER} q u v\na 0 0 1 0.3 0.2 0.1",
        group(vis=np.ones((3, 3, depth), complex), **more),
    )
    with h5py.File(folder / "vis.h5", "r+") as file:
        file["vis"].attrs["polarisations"] = label
    return words


@pytest.mark.parametrize(
    ("label", "depth", "expected"),
    [("LL RR", 2, [0.9, 1.1]), ("YY", 1, [0.7]), ("YY", 4, [0.7]), ("I V U", 3, [1, 0.1, 0.2])],
)
def test_writes_as_many_polarisations_as_are_named(tmp_path, label, depth, expected):
    fringebench(*labelled(tmp_path, label, depth))
    assert read(tmp_path / "out.h5")["vis/vis"] == pytest.approx(np.tile(expected, (3, 3, 1)))


def test_smears_with_the_files_own_widths_or_refuses(tmp_path):
    assert "--channel-width" in refusal(*words_for(tmp_path, ONE), "--smear")
    widths, times = np.array([1e6, 9e6, 4e6]), np.array([600.0, 0, 2000])
    own = group(channel_width=widths, integration_time=times)
    values = predicted(tmp_path, ONE, "--smear", datasets=own)["vis/vis"][..., 0]
    dec = np.radians(0.5)
    direction = [0, np.sin(dec), np.cos(dec) - 1]
    rate_m_per_s = -7.292115e-5 * UVW[:, 0] * direction[2]
    in_frequency = np.sinc(np.outer(UVW @ direction, widths) / SPEED_OF_LIGHT)
    in_time = np.sinc(np.outer(rate_m_per_s * times, HZ) / SPEED_OF_LIGHT)
    assert abs(values - response(0, 0.5) * in_frequency * in_time).max() < 1e-10


@pytest.mark.parametrize(
    ("columns", "values", "at_zero"),
    [
        ("PolarizedFraction, PolarizationAngle", "0.1, 0.4", 0.2 * np.exp(0.8j)),
        ("Q, U, ReferenceWavelength", "0.1, -0.2, 2", (0.1 - 0.2j) * np.exp(-2j * 0.7 * 2**2)),
    ],
)
def test_a_makesourcedb_rotation_measure_keeps_the_fraction(tmp_path, columns, values, at_zero):
    sky = f"{BBS}, RotationMeasure, {columns}\na, POINT, 0:0:0, 0.0.0, 2, , [-1], 0.7, {values}"
    rl = predicted(tmp_path, sky, "--feeds=circular")["vis/vis"][0, :, 1]
    assert rl == pytest.approx(at_zero * 1e8 / HZ * np.exp(2j * 0.7 * (SPEED_OF_LIGHT / HZ) ** 2))


def test_local_gaussians_among_other_sources_keep_their_jones_matrices(tmp_path):
    head = f"{BBS}, MajorAxis, MinorAxis, OrientationIsAbsolute"
    rows = [f"s{n}, GAUSSIAN, {n}deg, 9deg, 1, , , 99, 50, {n == 0}" for n in range(3)]
    alone = [predicted(tmp_path, f"{head}\n{row}")["vis/vis"] for row in rows]
    matrices = np.multiply.outer([1, 2, 3], np.tile(np.eye(2, dtype=complex), (2, 1, 1, 1)))
    jones = write(tmp_path / "jones.h5", {"jones": matrices})
    values = predicted(
        tmp_path, "\n".join([head, *rows]), "--jones", jones, datasets=group("vis/0/1")
    )
    assert values["vis/0/1/vis"] == pytest.approx(alone[0] + 4 * alone[1] + 9 * alone[2])


AT = "a, POINT, 0:0:0, 0.0.0"


@pytest.mark.parametrize(
    ("sky", "cause"),
    [
        (f"{BBS}, RotationMeasure, Q\n{AT}, 1, 0, [], 5, 1", "ReferenceWavelength"),
        (f"{BBS}, PolarizedFraction, Q\n{AT}, 1, , [], 0.5, 1", "only one of them"),
        (f"{BBS}, SpectralIndx\n{AT}, 1, , , [1]", "'spectralindx' is not supported"),
        (f"{BBS}\na, SHAPELET, 0:0:0, 0.0.0, 1", "shapelet"),
        (f"{BBS}\na, GAUSSIAN, 0:0:0, 0.0.0, 1", "majoraxis"),
        (f"{BBS}\na, POINT, 0:0:0, 10:20:30, 1", "dd.mm.ss"),
        (f"{BBS}\na, POINT, 12.5, 0.0.0, 1", "deg or rad"),
        (f"{BBS}\na, POINT, 0:0:0, 91.0.0, 1", "beyond the pole"),
        (f"{BBS}\n{AT}", "no value for 'i'"),
        (f"{BBS}\n{AT}, nan", "'nan'"),
        (f"{BBS}\n{AT}, 1, 0, [1]", "reference frequency"),
        (f"{BBS}\n{AT}, 1, , [1, 2", "not closed"),
        (f"{BBS}\n{AT}, 1, , 1, 2", "8 values"),
        (f"{BBS}\n{AT}, 1, 1, [99]", "too large"),
        (f"{BBS}\n{AT}, 1, , {[1] * 17}", "16 terms"),
        (f"{BBS}\n# (Name, Ra, Dec, I) = format", "header differs"),
        (f"# none\n{AT}, 1", "no header"),
        (f"{TIGGER} rm q\na 0 0 1 3 1", "freq0"),
        (f"{TIGGER}\na 0,5 0 1", "not a number"),
    ],
)
def test_refuses_a_model_with_the_line_and_the_cause(tmp_path, sky, cause):
    message = refusal(*words_for(tmp_path, sky))
    assert "sky: line 2: " in message
    assert cause in message
    assert {path.name for path in tmp_path.iterdir()} == {"sky", "vis.h5"}


def test_refuses_other_bad_input_and_keeps_the_old_output(tmp_path):
    (tmp_path / "out.h5").write_text("old")
    assert "no source" in refusal(*words_for(tmp_path, BBS))
    assert "--centre" in refusal(*words_for(tmp_path, ONE, centre="0,91"))
    assert "frequency" in refusal(*words_for(tmp_path, ONE, group(frequency=-HZ)))
    words = words_for(tmp_path, ONE, group("vis/0/2"))
    assert "circular" in refusal(*words, "--feeds", "round")
    assert "--integration" in refusal(*words, "--integration=-1")
    assert "overwritten" in refusal(*words, "--jones", tmp_path / "out.h5")
    for shape, cause in [((2, 3, 1), "1 sources"), ((1, 2, 1), "antenna 2"), ((1, 3, 2), "2 chan")]:
        jones = write(tmp_path / "jones.h5", {"jones": np.ones((*shape, 2, 2), complex)})
        assert cause in refusal(*words, "--jones", jones)
    assert (tmp_path / "out.h5").read_text() == "old"
