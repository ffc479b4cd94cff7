import shutil
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent / "programs/launcher.c"


@pytest.mark.parametrize("unwinder", ["libunwind", "libgcc"])
def test_a_cold_launch_has_functions_files_and_lines(here, tmp_path, unwinder):
    if unwinder == "libgcc":
        (tmp_path / "libunwind.so.8").write_text("not a library")
    trace = here.trace(
        here.programs / "launcher", 1, 3, LD_LIBRARY_PATH=f"{here.libraries}:{tmp_path}"
    )
    assert trace.value("select value from meta where key = 'unwinder'") == unwinder
    frames = trace.rows("select * from frames join kernels using (stack) order by depth")
    assert [(f.depth, f.function, Path(f.file).name) for f in frames[:3]] == [
        (0, "launch", "common.h"),  # inlined
        (1, "work", "launcher.c"),
        (2, "main", "launcher.c"),
    ]
    assert "the call site" in SOURCE.read_text().splitlines()[frames[1].line - 1]
    assert frames[0].object == str(here.programs / "launcher")
    assert trace.rows("select * from frames where object like '%libaccspy%'") == []


def test_a_stripped_program_is_named_and_nothing_is_made_up(here, tmp_path):
    program = shutil.copy(here.programs / "launcher", tmp_path / "bare")
    here.run("strip", program)
    trace = here.trace(program, 1, 1)
    assert trace.tuples("select function, file, line from sites join kernels using (stack)") == [
        (None, None, None)
    ]
    assert "from bare" in here.accspy("report").stdout


@pytest.mark.parametrize(
    ("mode", "least", "most"), [("off", 0, 0), ("cold", 1, 100), ("all", 999, 999)]
)
def test_which_launches_get_a_stack(here, mode, least, most):
    trace = here.trace(here.programs / "launcher", 1, 999, ACCSPY_STACKS=mode)
    assert least <= trace.value("select count(stack) from launches") <= most
    assert trace.value("select count(distinct stack) from launches") == min(least, 1)
    assert (
        trace.value("select count(*) from cold_costs where (stack is null) != ?", mode == "off")
        == 0
    )


def test_a_slow_call_gets_a_stack(here):
    trace = here.trace(here.programs / "launcher", 1, 1, STANDIN_SYNC_MS=5)
    site = "select function from calls join sites using (stack) where name = 'cuCtxSynchronize'"
    assert trace.value(site) == "main"
