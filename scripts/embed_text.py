#!/usr/bin/env python3
"""Turn a text file into a C string.

usage: embed_text.py NAME INPUT OUTPUT.c
"""

import sys
from pathlib import Path


def main() -> None:
    name, source, output = sys.argv[1:]
    values = ",".join(str(byte) for byte in Path(source).read_text("ascii").encode() + b"\0")
    Path(output).write_text(f"const char {name}[] = {{{values}}};\n")


if __name__ == "__main__":
    main()
