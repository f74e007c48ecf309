"""What `default` stands for depends on the method."""

import tomllib

import pytest
from degridding import degrid, random_grid
from program import fringebench, kernel_listing, records_in
from test_sweep_files import columns, points

each_kernel = pytest.mark.parametrize("kernel", ["gridding", "degridding"])


def methods_of(*words):
    return columns(points(*words), "variant", "method")


@each_kernel
def test_list_names_both(kernel):
    entry = kernel_listing(kernel)
    assert (entry["default_depends_on"], entry["other_defaults"]) == ("method", {"aw": "aw-fft"})
    assert fringebench("list").stdout.count("Variant aw-fft (default for method=aw)") == 2


@each_kernel
def test_run_follows_the_method(kernel):
    assert methods_of("run", kernel, "--set", "method=AW") == ["aw-fft aw"]
    swept = ["run", kernel, "--set", "method=w,aw,simple"]
    assert methods_of(*swept) == ["sorted-buckets w", "aw-fft aw", "sorted-buckets simple"]
    named = methods_of(*swept, "--variant", "default,sorted-buckets")
    assert named == ["sorted-buckets w", "sorted-buckets aw", "aw-fft aw", "sorted-buckets simple"]


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        ('variant = "default"', ["reference w", "reference aw", "sorted-buckets aw"]),
        ('variant = ["default", "reference"]', ["sorted-buckets aw"]),
        (
            'variant = ["default", "reference"]\nmethod = "aw"',
            ["reference w", "sorted-buckets w", "sorted-buckets aw"],
        ),
    ],
)
def test_an_exclusion_follows_it_too(tmp_path, lines, left):
    (tmp_path / "s.toml").write_text(f"""
        kernel = "gridding"
        variants = ["reference", "sorted-buckets", "default"]
        params.method = ["w", "aw"]
        [[exclude]]
        {lines}
    """)
    assert methods_of("sweep", tmp_path / "s.toml") == left


def test_the_result_folder_has_real_names(tmp_path, observation, quickly):
    words = ["--set", "method=w,aw", *observation.data_flags(), *quickly, "--out", tmp_path]
    fringebench("run", "gridding", *words)
    expected = ["sorted-buckets w", "aw-fft aw"]
    assert [f"{r['variant']} {r['params']['method']}" for r in records_in(tmp_path)] == expected
    resolved = tmp_path / "sweep.toml"
    assert tomllib.loads(resolved.read_text())["variants"] == ["sorted-buckets", "aw-fft"]
    assert methods_of("sweep", resolved) == expected


@pytest.mark.parametrize(
    ("method", "flags", "variant"),
    [("w", [], "sorted-buckets"), ("aw", [], "aw-fft"), ("aw", ["--kern-cache", 9], "aw-cache")],
)
def test_image_and_degrid_follow_their_kernels(observation, tmp_path, method, flags, variant):
    words = [*observation.flags(method), *flags, observation.vis]
    random_grid(tmp_path / "grid", observation.field)
    assert f" by {variant}:" in fringebench("image", *words).stdout
    assert f" by {variant}:" in degrid(tmp_path / "grid", tmp_path / "out.h5", *words).stdout
