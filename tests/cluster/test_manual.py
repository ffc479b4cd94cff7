"""The cookbook's queries, and the reference to the schema."""

import json
import re

import pytest

from support import MS, ROOT, Trace


def recipes():
    sections = (ROOT / "docs/cookbook.md").read_text().split("\n## ")[1:]
    return {
        section.split("\n")[0]: sql
        for section in sections
        for (sql,) in [re.findall(r"```sql\n(.*?)```", section, re.S)]
    }


def test_the_cookbook(here):
    here.trace(here.programs / "copier", RANK=0)
    here.trace(here.programs / "annotated", RANK=1, STANDIN_FUNCTION_MS=5)
    (here.folder / "slow.py").write_text("total = sum(range(10**7))")
    script = """
        import slow
        for number in passes(30):
            if number == 20:
                launch(find(load(PTX), "late"))
    """
    here.script(script, RANK=2, STANDIN_COMPILE_MS=500)
    here.accspy("merge", "-o", "all", ".")
    trace = Trace(here.folder / "all")
    results = {title: trace.rows(sql) for title, sql in recipes().items()}
    for title, sql in recipes().items():
        shown = json.loads(here.accspy("query", "--format=json", "all", sql).stdout)
        assert len(shown) == len(results[title]) > 0, title
    total_ms = trace.value("select sum(wall_ns) from cold_costs") / MS

    start_ms = trace.value("select waited_ns from starts") / MS
    rows = results.pop("The start by cause and subject")
    assert rows[0].percent == pytest.approx(100 * rows[0].ms / start_ms, abs=0.1)
    assert 0 < sum(row.ms for row in results.pop("Imports by package")) < start_ms
    assert sum(row.ms for row in results.pop("The start in each process")) == pytest.approx(
        start_ms
    )

    rows = results.pop("Costs by cause")
    assert rows[0].cause == "jit_compile"
    assert sum(row.ms for row in rows) == pytest.approx(total_ms)

    rows = results.pop("Costs by source line")
    assert "jit_compile" in rows[0].causes
    assert any(row.function == "launch" and row.ms >= 5 and row.line for row in rows)

    rows = results.pop("The stack behind the largest cost")
    assert [row.depth for row in rows] == list(range(len(rows)))
    assert any("_ctypes" in (row.object or "") for row in rows)

    row = results.pop("What a cache or a warm-up can cure")[0]
    assert (row.scope, row.ms >= 499) == ("machine", True)

    (row,) = results.pop("Images that the driver had to compile")
    assert (row.image, row.ms >= 499) == ("PTX", True)

    rows = results.pop("First launch against a warm one")
    assert rows[0].kernel == "late"
    assert any(row.warm_us and row.first_us >= 5000 > row.warm_us for row in rows)

    rows = results.pop("How the passes settle")
    assert [row.iteration for row in rows[-10:]] == list(range(1, 11))

    row = results.pop("Cold work after the loop was steady")[0]
    assert (row.cause, row.iteration) == ("jit_compile", 20)

    launches = {row.name: row.launches for row in results.pop("Launches in each NVTX range")}
    assert (launches["warm-up"], launches["step 7"], launches["layer"]) == (1, 3, 36)

    row = results.pop("Ranks from slowest to fastest")[0]
    assert (row.rank, row.cause) == (2, "jit_compile")

    rows = results.pop("Kernel summary")
    assert sorted((row.kernel, row.launches, row.total_ns) for row in rows) == trace.tuples(
        "select kernel, sum(timed_launches), sum(total_gpu_ns) from kernels group by 1 order by 1"
    )
    assert all(row.min_ns <= row.median_ns <= row.max_ns for row in rows)

    rows = results.pop("Copy summary")
    assert sorted((row.direction, row.copies, row.total_ns) for row in rows) == trace.tuples(
        "select direction, sum(copies), sum(gpu_ns) from copy_totals group by 1 order by 1"
    )

    rows = results.pop("API summary")
    calls = {row.name: row.calls for row in rows}
    assert (rows[0].name, calls["cuInit"]) == ("cuLibraryLoadData", 3)
    assert calls["launch"] == trace.value("select count(*) from launches")
    assert sum(row.percent for row in rows) == pytest.approx(100, abs=1)

    assert not results, "every query needs a check"


def test_the_reference_names_every_view_and_column(seed):
    """Each view has a row in a table, whose last cell lists its columns."""
    text = (ROOT / "docs/trace.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \|[^|\n]*\| (`[^|\n]*)\|$", text, re.M)
    documented = {view: set(re.findall(r"\w+", columns)) for view, columns in rows}
    columns = seed.tuples(
        "select m.name as view, c.name from sqlite_master m, pragma_table_info(m.name) c"
        " where m.type = 'view' and m.name not glob 't_*'"
    )
    assert [
        f"{view}.{name}" for view, name in columns if name not in documented.get(view, ())
    ] == []
    assert set(documented) == {view for view, _ in columns}


def test_the_guide_to_the_code_names_real_files_and_quotes_them():
    guide = (ROOT / "docs/internals.md").read_text()
    paths = re.findall(r"`((?:collector|preload|schema|common|scripts|tests)/[\w/*]*\.\w+)`", guide)
    assert len(paths) > 40
    assert [path for path in paths if not list(ROOT.glob(path))] == []
    quoted = ("schema/causes.def", "collector/analysis/rules/managed_faults.c")
    for name, quote in zip(quoted, re.findall(r"```c\n(.*?)```", guide, re.S), strict=True):
        assert " ".join(quote.split()) in " ".join((ROOT / name).read_text().split())
