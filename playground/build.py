"""Build the playground and the course as a static folder: `python playground/build.py [FOLDER]`."""

import json
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT, MODULES = HERE.parent, HERE / "node_modules"
PYODIDE = MODULES / "pyodide"
WHEELS = ("numpy==2.6.0", "graphviz==0.21")
UNUSED = ("__pycache__", "tests", "*_tests.*", "*.pyi", "*.pxd", "*.a", "include", "f2py")
NOT_IN_A_BROWSER = ("cli", "numba_backend")
FETCHED = ("pyodide.asm.wasm", "python_stdlib.zip", "packages.zip")
COURSE = runpy.run_path(str(ROOT / "tinygrad_ce/teach/course.py"))  # an import would need NumPy


def call(*command: str | Path) -> None:
    program = shutil.which(command[0])  # on Windows, npm is npm.cmd
    if program is None:
        sys.exit(f"Building the playground needs {command[0]}. Install Node.js 20 or later.")
    if subprocess.run([program, *command[1:]], cwd=HERE, check=False).returncode:
        sys.exit(f"The playground was not built, because {Path(command[0]).name} failed.")


def install_node_modules() -> None:
    lock, installed = HERE / "package-lock.json", MODULES / ".package-lock.json"
    call("node", "--eval", "")
    if not installed.exists() or installed.stat().st_mtime < lock.stat().st_mtime:
        call("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")


def unpack_wheels(info: dict[str, str], folder: Path) -> None:
    platform = f"pyemscripten_{info['abi_version']}_wasm32"
    target = "--platform", platform, "--python-version", info["python"], "--only-binary", ":all:"
    call(sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, *target, *WHEELS)
    for wheel in list(folder.glob("*.whl")):
        shutil.unpack_archive(wheel, folder, "zip")


def pack_python(work: Path, site: Path) -> None:
    sources = work / "wheels/numpy", work / "wheels/graphviz", ROOT / "tinygrad_ce", HERE / "runner"
    ignore = shutil.ignore_patterns(*UNUSED, *NOT_IN_A_BROWSER)
    for source in sources:
        shutil.copytree(source, work / "packages" / source.name, ignore=ignore)
    shutil.unpack_archive(PYODIDE / "python_stdlib.zip", work / "stdlib")
    call("node", "precompile.js", work)
    for folder, name in {"packages": "packages.zip", "stdlib": "python_stdlib.zip"}.items():
        with zipfile.ZipFile(site / name, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
            for path in sorted((work / folder).rglob("*")):
                archive.write(path, path.relative_to(work / folder))
    shutil.copyfile(PYODIDE / "pyodide.asm.wasm", site / "pyodide.asm.wasm")


def build_wheel(work: Path, site: Path) -> str:
    """Build the package with the students' copy of each lesson, and give the wheel's name."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "tinygrad_ce", work / "tinygrad_ce", ignore=ignore)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copyfile(ROOT / name, work / name)
    (work / "examples").mkdir()
    for lesson in COURSE["LESSONS"]:
        text = COURSE["shown"](lesson.read_text("utf-8"), with_solutions=False)
        (work / "examples" / lesson.name).write_text(text, "utf-8")
    call(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--wheel-dir", site, work)
    return next(site.glob("*.whl")).name


def write_course(work: Path, site: Path) -> None:
    """The pages are made from the wheel's lessons, so no solution can reach them."""
    wheel = build_wheel(work, site)
    lessons = [
        {
            "name": lesson.stem,
            "cells": [cell._asdict() for cell in COURSE["cells_of"](lesson)],
            "notebook": json.loads(COURSE["notebook_of"](lesson, False, wheel)),
        }
        for lesson in sorted((work / "examples").iterdir())
    ]
    (work / "course.json").write_text(json.dumps({"wheel": wheel, "lessons": lessons}), "utf-8")
    call("node", "course/pages.js", work / "course.json", site / "course")


def bundle(info: dict[str, str], site: Path) -> None:
    sizes = {name: (site / name).stat().st_size for name in FETCHED}
    call(
        *("npx", "--no", "--", "esbuild", "main.js", "worker.js", "course/course.js"),
        *("--bundle", "--minify", "--loader:.woff2=file"),
        *("--format=esm", "--external:node:*", "--external:ws", "--log-level=warning"),
        f"--outdir={site}",
        f"--define:SIZES={json.dumps(sizes)}",
        f"--define:LOCK={json.dumps({'info': info, 'packages': {}})}",
    )
    shutil.copyfile(HERE / "index.html", site / "index.html")


def licences(wheels: Path) -> str:
    files = {"tinygrad_ce": ROOT / "LICENSE"}
    files["CPython"] = Path(sysconfig.get_path("stdlib"), "LICENSE.txt")
    for folder, pattern in ((wheels, "*.dist-info/licenses/**/*"), (MODULES, "**/LICENSE")):
        files |= {x.relative_to(folder).as_posix(): x for x in sorted(folder.glob(pattern))}
    texts = [f"\n==== {name}\n\n{x.read_text('utf-8')}" for name, x in files.items() if x.is_file()]
    return (HERE / "NOTICE.txt").read_text("utf-8") + "".join(texts)


def build(target: Path) -> None:
    if target.exists() and any(target.iterdir()) and not (target / "packages.zip").exists():
        sys.exit(f"{target} holds other files, which a build would replace. Choose another folder.")
    install_node_modules()
    info = json.loads((PYODIDE / "pyodide-lock.json").read_text("utf-8"))["info"]
    with tempfile.TemporaryDirectory() as folder:
        work, site = Path(folder), Path(folder, "site")
        site.mkdir()
        unpack_wheels(info, work / "wheels")
        pack_python(work, site)
        bundle(info, site)
        write_course(work / "source", site)
        (site / "licences.txt").write_text(licences(work / "wheels"), "utf-8")
        shutil.copytree(site, target, dirs_exist_ok=True)  # only now that nothing has failed
    print(f"Built {target}")


if __name__ == "__main__":
    build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "site")
