import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
FLOORS = {"seqsvm": "seqsvm", "kernels": "seqsvm/kernels", "pipelines": "seqsvm/pipelines"}


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    expected = set()
    for folder, installed in FLOORS.items():
        copy = shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True, ignore=ignored)
        files = [path for path in copy.rglob("*") if path.is_file()]
        expected |= {f"{installed}/{path.relative_to(copy).as_posix()}" for path in files}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", tmp_path], check=True
    )
    [wheel] = tmp_path.glob("dist/*.whl")
    assert {
        name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("seqsvm/")
    } == expected
