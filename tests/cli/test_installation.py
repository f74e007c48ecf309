"""The installed program, and the example plug-in built against it."""

import shutil
import subprocess

import pytest
from program import BUILD, ENVIRONMENT, ROOT, fringebench, is_sanitized, plugin, records_in, refusal


def call(*words, status=0, **options):
    done = subprocess.run(words, capture_output=True, text=True, env=ENVIRONMENT, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(is_sanitized(), reason="a sanitized build is not for installing")
def test_a_moved_installation_builds_the_example_and_reports_on_it(tmp_path, quickly):
    call("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    program = prefix / "bin/fringebench"
    assert not [path for path in prefix.rglob("*") if path.is_symlink()]
    # The libraries of tools/with-conda lie in the checkout, as any prefix may.
    packages = "".join(path.read_text() for path in prefix.rglob("*.cmake"))
    assert str(ROOT) not in packages.replace(f"{ROOT}/build-conda-env", "")
    assert call(program, "--version") == "fringebench 0.1.0\n"
    for name in ("tile", "params/tile.toml"):
        assert "tile=" in call(program, "sweep", name, "--dry-run", cwd=tmp_path)

    example = shutil.copytree(prefix / "share/fringebench/examples/beamformer", tmp_path / "mine")
    source = example / "beamformer.cpp"
    source.write_text(source.read_text().replace("+ w.imag() *", "- w.imag() *"))
    call("cmake", "-S", example, "-B", example / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", example / "build")
    words = ["--plugin", example / "build/libbeamformer.so", "--variant=all", *map(str, quickly)]
    call(program, "run", "beamformer", *words, "--out=results", status=1, cwd=tmp_path)
    statuses = {record["variant"]: record["status"] for record in records_in(tmp_path / "results")}
    assert statuses == {"reference": "ok", "blocked": "wrong"}
    call(program, "report", "results", "--out=report", cwd=tmp_path)
    assert "beamformer" in (tmp_path / "report/index.html").read_text()


def test_the_example_is_right_where_its_last_block_is_short(tmp_path, quickly):
    words = ["--plugin", plugin("beamformer"), "--set=samples=131", "--set=threads=1,2", *quickly]
    fringebench("run", "beamformer", *words, "--out", tmp_path / "out")
    assert [record["status"] for record in records_in(tmp_path / "out")] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("no_entry", "built for version 0 of"), ("other_layout", "another standard library")],
)
def test_an_incompatible_plugin_is_refused(name, message):
    assert message in refusal("list", "--plugin", plugin(name))
