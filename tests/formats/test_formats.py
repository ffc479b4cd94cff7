"""A trace that a release stored opens whole, in every command, and its file stays as it was."""

import json
import lzma
from pathlib import Path

import pytest
from secrets_support import shown_by_commands

from support import Trace, unpack_format

FOLDER = Path(__file__).parent
FROZEN = sorted(FOLDER.glob("*/*.json.xz"))
UNFINISHED = [path for path in FROZEN if path.name.startswith("unfinished")]
FINISHED = [path for path in FROZEN if path not in UNFINISHED]
SECRET = "hunter2-planted"

# All that today's reading leaves out of what the release gave.
HIDDEN = {
    f"pg://bob:{SECRET}@db": "***",
    f"https://bob:{SECRET}@example.com/step.py": "https://***",
    SECRET: "***",
    "serve.py wait": "serve.py ***",
    "--local-addr=127.0.0.1": "--local-addr=***",
}


def label(path):
    return f"{path.parent.name}/{path.name.split('.')[0]}"


def unpack(here, frozen):
    name = frozen.name.replace(".json.xz", ".sqlite")
    unpack_format(frozen.parent.name, here.folder, "--wildcards", f"{name}*")
    return name


def expected(frozen):
    text = lzma.decompress(frozen.read_bytes()).decode()
    for stored, shown in HIDDEN.items():
        text = text.replace(stored, shown)
    return json.loads(text)


def query(here, trace, sql):
    return [
        list(row.values())
        for row in json.loads(here.accspy("query", "--format=json", trace, sql).stdout)
    ]


@pytest.mark.parametrize("frozen", FROZEN, ids=label)
def test_every_view_has_the_rows_that_the_release_gave(here, frozen):
    name = unpack(here, frozen)
    before = (here.folder / name).read_bytes(), here.files()
    for view, held in expected(frozen)["views"].items():
        rows = query(here, name, f"select * from {view}")
        assert [row[: len(held["columns"])] for row in rows] == held["rows"], view
        columns = query(here, name, f"select name from pragma_table_info('{view}')")
        assert [name for (name,) in columns][: len(held["columns"])] == held["columns"]
    assert ((here.folder / name).read_bytes(), here.files()) == before


@pytest.mark.parametrize("frozen", FROZEN, ids=label)
def test_the_report_has_the_keys_and_values_that_the_release_gave(here, frozen):
    report = json.loads(here.accspy("report", "--format=json", unpack(here, frozen)).stdout)
    for key, held in expected(frozen)["report"].items():
        if isinstance(held, list) and held and isinstance(held[0], dict):
            assert [{column: row[column] for column in held[0]} for row in report[key]] == held
        else:
            assert report[key] == held


@pytest.mark.parametrize("frozen", FINISHED, ids=label)
def test_every_command_reads_it(here, frozen):
    name = unpack(here, frozen)
    before = (here.folder / name).read_bytes()
    assert SECRET not in shown_by_commands(here, name)
    assert "finished already" in here.accspy("recover", name).stderr
    assert (here.folder / name).read_bytes() == before
    merged = Trace(here.folder / "merged")
    merged.check()
    launches = expected(frozen)["views"]["launches"]["rows"]
    assert merged.value("select count(*) from launches") == len(launches)


def test_the_gates_go_by_whether_it_exited(here):
    unpack_format(1, here.folder, "cuda.sqlite", "killed.sqlite")
    here.accspy("check", "--max-cold=1min", "cuda.sqlite")
    here.accspy("compare", "--fail-above=5", "cuda.sqlite", "cuda.sqlite")
    refused = here.accspy("check", "--max-cold=1min", "killed.sqlite", status=2)
    assert "did not exit normally" in refused.stderr


def test_old_and_new_traces_merge_and_compare(here):
    unpack_format(1, here.folder, "cuda.sqlite", "graph.sqlite")
    here.accspy("merge", "-o", "new", "cuda.sqlite")
    assert Trace(here.folder / "new").value("pragma user_version") > 1
    assert "same" in here.accspy("compare", "--fail-above=5", "cuda.sqlite", "new").stdout
    here.accspy("merge", "-o", "both", "graph.sqlite", "new", "cuda.sqlite")
    assert query(here, "both", "select command from processes order by start_ns") == [
        ["./transpose"],
        ["./graph"],
    ]


@pytest.mark.parametrize("frozen", UNFINISHED, ids=label)
def test_an_unfinished_trace_is_recovered_from_its_spool(here, frozen):
    name = unpack(here, frozen)
    assert query(here, name, "select count(*) from launches") == [[20]]
    here.accspy("recover", name)
    assert here.files() == [name]
    trace = Trace(here.folder / name)
    trace.check()
    assert trace.tuples("select kernel, launches from kernels") == [("twice", 25)]
    assert trace.value("select lost_records from processes") == 0
    assert SECRET.encode() not in trace.path.read_bytes()


def test_a_damaged_one_is_refused_and_not_read_in_part(here):
    path = unpack_format(1, here.folder, "pytorch.sqlite") / "pytorch.sqlite"
    with path.open("r+b") as file:
        file.seek(1 << 20)
        file.write(bytes(1 << 16))
    assert "damaged" in here.accspy("report", path, status=2).stderr
