"""The wheel, installed in an environment of its own, outside the checkout."""

import os
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from helpers import run

ROOT = Path(__file__).parents[1]


@pytest.mark.skipif(Path(sys.prefix) != ROOT / ".venv", reason="it needs the environment that `make` creates")
def test_the_readme_s_commands_work_from_the_wheel():
    built = run(
        "make",
        "-C",
        ROOT,
        "--old-file=install",
        "wheel",
        f"DIST={Path.cwd()}",
        env=os.environ | {"MAKEFLAGS": ""},
    )
    assert built.returncode == 0, built.stdout + built.stderr
    [wheel] = Path().glob("imgnet-*-manylinux*.whl")
    inside = {
        name.split("/")[1].split("-")[0] for name in zipfile.ZipFile(wheel).namelist() if ".libs/lib" in name
    }
    assert inside == {"libjpeg", "libpng16", "libicuuc", "libicui18n", "libicudata"}

    # It sees this environment's packages from another folder, as with --user or --system-site-packages.
    venv.create("env")
    assert (
        run(
            sys.executable,
            "-m",
            "pip",
            "--python",
            "env/bin/python",
            "install",
            "--no-deps",
            "--no-index",
            wheel,
        ).returncode
        == 0
    )
    packages = next(Path("env/lib").glob("*/site-packages")).absolute()
    (packages / "others.pth").write_text(sysconfig.get_path("platlib"))
    for command in (
        "imgnet data shapes --count 600 --out shapes",
        "imgnet check shapes",
        "imgnet train shapes --epochs 1 --out run",
        "imgnet_predict run shapes/test",
    ):
        result = run(*f"env/bin/{command}".split())
        assert result.returncode == 0, result.stderr
    assert run(packages / "imgnet/imgnet_predict", "run", "shapes/test", env={}).stdout == result.stdout
