"""Writes the licences of every crate in a release binary. Usage: python .github/notices.py TARGET FILE"""

import json
import subprocess
import sys
from pathlib import Path

HEAD = """dvdelta is built with the Rust crates below, each unmodified and under its own licence.
The source of each, including those under the Mozilla Public License 2.0, is published in Rust's package registry
under the name and version given, and at the repository given.
"""
PREFIXES = ("licen", "copying", "copyright", "notice", "unlicense")


def cargo(*arguments):
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def notice(package):
    heading = f"{package['name']} {package['version']} ({package['license']})"
    about = [*package["authors"], package["repository"] or ""]
    # Crates that bundle C code keep its licence further down.
    files = sorted(Path(package["manifest_path"]).parent.rglob("*"))
    files = [file for file in files if file.name.lower().startswith(PREFIXES) and file.suffix != ".rs" and file.is_file()]
    texts = dict.fromkeys(file.read_text(encoding="utf-8", errors="replace") for file in files)
    return "\n".join(["=" * 79, heading, *about, "", *texts])


target, out = sys.argv[1:]
tree = cargo("tree", "--target", target, "--edges", "normal,no-proc-macro", "--prefix", "none")
linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
packages = json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", target))["packages"]
notices = [notice(it) for it in packages if it["source"] and (it["name"], f"v{it['version']}") in linked]
Path(out).write_text("\n".join([HEAD, *notices]), encoding="utf-8")
