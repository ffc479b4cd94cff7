"""generate_manual.py TEMPLATE PAGE COMMAND...: fills a man page in from a command's own help.

COMMAND is what runs it, which in a cross build starts with an emulator. In a help text, blank
lines part the blocks. An indented line with two spaces after its first words, or that starts with
an option, is an entry of a list, and deeper lines continue it.
"""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ENTRY = re.compile(r"  (\S.*?  |-[\w-]+(?:, --[\w-]+)?(?: [A-Z]\S*)? ) *(\S.*)")


def ask(command: list[str], *arguments: str) -> str:
    return subprocess.run(
        [*command, *arguments], check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


def escape(text: str) -> str:
    """Options and quotes have to survive being copied from the page into a shell."""
    special = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", '"': r"\(dq"}
    return r"\&" + "".join(special.get(letter, letter) for letter in text)


def render_block(block: str) -> list[str]:
    page = [".PP"]
    in_entry = False
    for line in block.splitlines():
        if entry := ENTRY.fullmatch(line):
            page += [".TP", rf"\fB{escape(entry[1].strip())}\fR", escape(entry[2])]
            in_entry = True
        elif re.match(r"  \S", line):
            page += [".IP", ".EX", escape(line.strip()), ".EE"]
        else:
            page += [".PP"] * (in_entry and line[0] != " ") + [escape(line.strip())]
            in_entry &= line[0] == " "
    return page[1:] if page[1] in (".TP", ".IP") else page


def render_command(name: str, text: str) -> list[str]:
    usage, *blocks = re.split(r"\n\n+", text.strip())
    if not usage.startswith(f"usage: accspy {name}"):
        sys.exit(f"the help of {name} does not start with 'usage: accspy {name}'")
    page = [f".SS accspy {name}"]
    for form in re.split(r"\s(?=accspy )", usage)[1:]:
        page += [rf"\fB{escape(' '.join(form.split()))}\fR", ".br"]
    return page[:-1] + [line for block in blocks for line in render_block(block)]


def render_commands(command: list[str]) -> list[str]:
    names = re.findall(r"^  ([a-z]\S*) ", ask(command, "--help"), re.M)
    if not names:
        sys.exit("accspy --help lists no command")
    return [line for name in names for line in render_command(name, ask(command, "help", name))]


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    template, page, *command = sys.argv[1:]
    os.environ["COLUMNS"] = "72"  # argparse would fit its help to the builder's terminal
    fields: dict[str, Callable[[], list[str]]] = {
        "VERSION": lambda: ask(command, "--version").splitlines(),
        "COMMANDS": lambda: render_commands(command),
        "HELP": lambda: [escape(line) for line in ask(command, "--help").splitlines()],
    }
    text = Path(template).read_text(encoding="utf-8")
    text = re.sub(r"@([A-Z]+)@", lambda field: "\n".join(fields[field[1]]()), text)
    Path(page).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
