#!/usr/bin/env python3
"""Make the shim's wrappers, hook table and export list from its table of calls.

usage: generate_wrappers.py CALLS.txt cudaTypedefs.h WRAPPERS.c EXPORTS.map
"""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

STREAM_SUFFIXES = ("_ptsz", "_ptds")
PER_THREAD_SINCE = 7000
OTHER_EXPORTS = (
    "dlsym",
    "dlopen",
    "getenv",
    "InitializeInjectionNvtx2",
    "__asan_default_options",
    "__tsan_default_suppressions",
)


@dataclass
class Library:
    prefix: str
    result_type: str
    absent_result: str
    copies: str = "one"


@dataclass
class Call:
    symbol: str
    version: int
    library: Library
    types: list[str]
    names: list[str]
    device: bool
    stream_suffix: str | None
    clauses: dict[str, str] = field(default_factory=dict)

    @property
    def family(self) -> str:
        return family_of(self.symbol)

    def parameters(self, *leading: str) -> str:
        own = [f"{kind} {name}" for kind, name in zip(self.types, self.names)]
        return ", ".join([*leading, *own]) or "void"

    def arguments(self, *leading: str) -> str:
        return ", ".join([*leading, *self.names])


@dataclass
class Hook:
    name: str
    call: Call
    per_thread: bool


def family_of(symbol: str) -> str:
    return re.sub(r"^__|_v\d$|_\d+_\d+$", "", symbol)


def expand_braces(line: str) -> list[str]:
    match = re.fullmatch(r"(\w*)\{(.*?)\}(.*)", line)
    return [match[1] + part + match[3] for part in match[2].split(",")] if match else [line]


def split_list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip() not in ("", "void")]


def split_declaration(declaration: str) -> tuple[str, str]:
    """'const void *from' gives ('const void *', 'from')."""
    match = re.fullmatch(r"(.*[\s*])(\w+)", declaration)
    if not match:
        raise ValueError(f"cannot read the parameter '{declaration}'")
    return match[1].strip(), match[2]


def read_typedefs(header: str) -> dict[str, str]:
    pattern = r"typedef\s+CUresult\s*\(\s*CUDAAPI\s*\*\s*PFN_(\w+)\)\s*\(([^;]*)\);"
    return dict(re.findall(pattern, header))


def parse_call(line: str, library: Library, typedefs: dict[str, str]) -> Call:
    match = re.fullmatch(r"(\w+) @(\d+) \((.*)\)( device)?", line)
    if not match:
        raise ValueError("expected 'symbol @version (parameters) [device]'")
    symbol, version, given = match[1], int(match[2]), split_list(match[3])
    family = family_of(symbol)

    if all(" " in parameter for parameter in given):
        declared = [split_declaration(parameter) for parameter in given]
        types, names = [kind for kind, _ in declared], [name for _, name in declared]
    else:
        signature = typedefs.get(f"{family}_v{version}")
        if signature is None:
            raise ValueError(f"cudaTypedefs.h has no PFN_{family}_v{version}")
        types = [split_declaration(parameter)[0] for parameter in split_list(signature)]
        names = given
        if given[-1] == "...":
            names = given[:-1] + [f"argument{i}" for i in range(len(given) - 1, len(types))]
        if len(names) != len(types):
            raise ValueError(f"{symbol} takes {len(types)} parameters")

    per_thread = f"{family}_v{max(version, PER_THREAD_SINCE)}"
    suffix = next((s for s in STREAM_SUFFIXES if per_thread + s in typedefs), None)
    return Call(symbol, version, library, types, names, bool(match[4]), suffix)


def read_calls(path: Path, typedefs: dict[str, str]) -> list[Call]:
    calls: list[Call] = []
    newest: list[Call] = []
    library = Library("", "", "")
    for number, line in enumerate(path.read_text().splitlines(), 1):
        keyword, _, rest = line.strip().partition(" ")
        try:
            if not keyword or keyword.startswith("#"):
                continue
            if keyword == "library":
                library = Library(*rest.split())
            elif not line.startswith(" "):
                newest = [parse_call(each, library, typedefs) for each in expand_braces(line)]
                calls += newest
            elif keyword in ("before", "after", "always", "quiet", "raw"):
                for call in newest:
                    call.clauses[keyword] = rest
            else:
                raise ValueError(f"unknown clause '{keyword}'")
        except ValueError as error:
            sys.exit(f"{path}:{number}: {error}")
    return calls


def write_body(call: Call) -> str:
    result_type, clauses = call.library.result_type, call.clauses
    leading = (f"real_{call.symbol} *real", "uint32_t id", "bool per_thread")
    lines = [
        f"typedef {result_type} real_{call.symbol}({call.parameters()});",
        f"static {result_type} body_{call.symbol}({call.parameters(*leading)}) {{",
    ]
    if "raw" in clauses:
        lines += ["    (void)id, (void)per_thread;", f"    return {clauses['raw']};"]
    else:
        real = f"real({call.arguments()})"
        lines += [
            "    struct cuda_call call[1];",
            f"    if (!cuda_enter(call, id, per_thread)) return {real};",
            f"    {clauses.get('before', '')};",
            "    call_start(&call->base);",
            f"    CUresult result = {real};",
            "    call_stop(&call->base);",
            f"    if (result == CUDA_SUCCESS) {{ {clauses.get('after', '')}; }}",
            f"    {clauses.get('always', '')};",
            f"    cuda_leave(call, result, {str('quiet' in clauses).lower()});",
            "    return result;",
        ]
    return "\n".join([*lines, "}"])


def write_wrappers(hook: Hook, index: int) -> str:
    """The export is named in assembly, out of reach of cuda.h's renaming macros."""
    call, library = hook.call, hook.call.library
    exported = f"{library.result_type} exported_{hook.name}({call.parameters()})"
    arguments = call.arguments("real", str(index + 1), str(hook.per_thread).lower())
    return f"""\
__attribute__((visibility("default"))) {exported} __asm__("{hook.name}");
{exported} {{
    real_{call.symbol} *real = hook_next({index}, __builtin_return_address(0));
    return real ? body_{call.symbol}({arguments}) : {library.absent_result};
}}
static {library.result_type} handed_{hook.name}({call.parameters()}) {{
    real_{call.symbol} *real = hook_real({index});
    return body_{call.symbol}({arguments});
}}"""


def write_table_row(hook: Hook) -> str:
    call = hook.call
    flags = ["HOOK_PER_THREAD_STREAM"] * hook.per_thread + ["HOOK_STARTS_DEVICE_WORK"] * call.device
    flags += ["HOOK_PER_CALLER"] * (call.library.copies == "several")
    version = max(call.version, PER_THREAD_SINCE) if hook.per_thread else call.version
    return (
        f'    {{"{hook.name}", "{call.family}", "{call.library.prefix}", {version}, '
        f"{' | '.join(flags) or 0}, exported_{hook.name}, handed_{hook.name}}},"
    )


def main() -> None:
    table, header, source, exports = map(Path, sys.argv[1:])
    calls = read_calls(table, read_typedefs(header.read_text()))
    hooks = [Hook(call.symbol, call, False) for call in calls]
    hooks += [Hook(c.symbol + c.stream_suffix, c, True) for c in calls if c.stream_suffix]
    hooks.sort(key=lambda hook: hook.name)

    parts = [
        f"/* Generated from {table.name}. */",
        '#include "preload/cuda/handlers.h"',
        *map(write_body, calls),
        *(write_wrappers(hook, index) for index, hook in enumerate(hooks)),
        "const struct hook hooks[] = {",
        *map(write_table_row, hooks),
        "};",
        f"struct hook_targets hook_targets[{len(hooks)}];",
        f"const size_t hook_count = {len(hooks)};",
    ]
    source.write_text("\n".join(parts) + "\n")
    names = "".join(f"    {name};\n" for name in [*OTHER_EXPORTS, *(hook.name for hook in hooks)])
    exports.write_text(f"{{\n  global:\n{names}  local:\n    *;\n}};\n")


if __name__ == "__main__":
    main()
