"""Makes assets/explorer.svg from the demo, as it runs in a terminal.

Needs tmux and the Python package rich:  python3 assets/picture.py target/release/dvdelta
"""

import io
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

WIDTH, HEIGHT = 140, 28
# What to wait for, and the keys to press then.
STEPS = [
    ("Press Enter to track", ["Enter"]),
    ("Press Enter to compare", ["Enter"]),
    ("The baseline is saved", ["e"]),
    ("A busy morning", ["night's watch", "Enter"]),
    ("not watched", []),
]
# Windows Terminal's default colours.
NORMAL = ["0c0c0c", "c50f1f", "13a10e", "c19c00", "0037da", "881798", "3a96dd", "cccccc"]
BRIGHT = ["767676", "e74856", "16c60c", "f9f1a5", "3b78ff", "b4009e", "61d6d6", "f2f2f2"]


def capture(program: str, home: str) -> str:
    def tmux(*arguments: str) -> str:
        command = ["tmux", "-u", "-S", f"{home}/tmux", "-f", os.devnull, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    tmux("new", "-d", "-x", str(WIDTH), "-y", str(HEIGHT),
         "env", "NO_COLOR=", "DVDELTA_THEME=dark", f"DVDELTA_HOME={home}", program, "demo")
    try:
        for text, keys in STEPS:
            deadline = time.monotonic() + 30
            while text not in tmux("capture-pane", "-p"):
                if time.monotonic() > deadline:
                    sys.exit(f"{text!r} never showed")
                time.sleep(0.1)
            tmux("send-keys", *keys)
        return tmux("capture-pane", "-p", "-e", "-N")
    finally:
        tmux("kill-server")


def to_svg(screen: str) -> str:
    normal, bright = ([tuple(bytes.fromhex(colour)) for colour in row] for row in (NORMAL, BRIGHT))
    console = Console(record=True, width=WIDTH, file=io.StringIO())
    console.print(Text.from_ansi(screen.rstrip("\n")), no_wrap=True)
    theme = TerminalTheme(normal[0], normal[7], normal, bright)
    svg = console.export_svg(title="dvdelta demo", theme=theme, font_aspect_ratio=0.6, unique_id="dvdelta")
    # The picture must load nothing, and must keep its runs of spaces.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.S)
    svg = svg.replace("Fira Code", "DejaVu Sans Mono, Cascadia Mono, Menlo, Consolas")
    return svg.replace("<text ", '<text xml:space="preserve" ')


with tempfile.TemporaryDirectory() as folder:
    picture = to_svg(capture(os.path.abspath(sys.argv[1]), folder))
Path(__file__).with_name("explorer.svg").write_text(picture, encoding="utf-8")
