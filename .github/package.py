"""Builds the archive that users unpack and run, and prints its path. Usage: python .github/package.py TARGET

A Linux target needs `pip install cargo-zigbuild ziglang`.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Zig links against this glibc whatever the building machine has, so the binary runs on any current distribution.
GLIBC = "2.28"
DOCUMENTS = ["README.md", "CHANGELOG.md", "LICENSE"]
HEAD = """dvdelta is built with the Rust crates below, each unmodified and under its own licence.
The source of each, including those under the Mozilla Public License 2.0, is published in Rust's package registry
under the name and version given, and at the repository given.
"""
PREFIXES = ("licen", "copying", "copyright", "notice", "unlicense")


def cargo(*arguments):
    return subprocess.run(["cargo", *arguments, "--locked"], cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def notice(package):
    heading = f"{package['name']} {package['version']} ({package['license']})"
    about = [*package["authors"], package["repository"] or ""]
    # Crates that bundle C code keep its licence further down.
    files = sorted(Path(package["manifest_path"]).parent.rglob("*"))
    files = [file for file in files if file.name.lower().startswith(PREFIXES) and file.suffix != ".rs" and file.is_file()]
    texts = dict.fromkeys(file.read_text(encoding="utf-8", errors="replace") for file in files)
    return "\n".join(["=" * 79, heading, *about, "", *texts])


def notices(target, packages):
    tree = cargo("tree", "--target", target, "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    return "\n".join([HEAD, *(notice(it) for it in packages if it["source"] and (it["name"], f"v{it['version']}") in linked)])


def build(target):
    if target.endswith("-linux-gnu"):
        cargo("zigbuild", "--release", "--target", f"{target}.{GLIBC}")
        return
    if target.endswith("-msvc"):
        # A static C runtime spares a locked-down laptop the Visual C++ installer.
        os.environ["RUSTFLAGS"] = os.environ.get("RUSTFLAGS", "") + " -C target-feature=+crt-static"
    cargo("build", "--release", "--target", target)


def pack(target):
    metadata = json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", target))
    version = next(it["version"] for it in metadata["packages"] if it["name"] == "dvdelta")
    built = Path(metadata["target_directory"])
    is_windows = "windows" in target
    name = f"dvdelta-v{version}-{target}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, name)
        shutil.copytree(ROOT / "docs", folder / "docs")
        (folder / "assets").mkdir()
        for picture in (ROOT / "assets").glob("*.svg"):
            shutil.copy(picture, folder / "assets")
        for file in [*(ROOT / it for it in DOCUMENTS), built / target / "release" / ("dvdelta.exe" if is_windows else "dvdelta")]:
            shutil.copy(file, folder)
        (folder / "THIRD-PARTY-NOTICES.txt").write_text(notices(target, metadata["packages"]), encoding="utf-8")
        return shutil.make_archive(str(built / "dist" / name), "zip" if is_windows else "gztar", scratch, name)


if len(sys.argv) != 2:
    sys.exit(__doc__)
build(sys.argv[1])
print(pack(sys.argv[1]))
