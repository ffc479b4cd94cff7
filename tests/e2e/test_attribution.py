"""Planted costs land on the right cause.

A sleep may overrun by any amount, so a cost is held to at least what was planted, and the costs
together to at most what the program's own clock saw.
"""

import pytest

from support import MS

TIMED_FIRST_LAUNCH = """
    import time
    start()
    before = time.monotonic_ns()
    kernel = find(load({image}), "k")
    launch(kernel)
    print(time.monotonic_ns() - before)
    launch(kernel, times=20)
"""


def check_planted(here, trace, **planted_ms):
    costs = dict(
        trace.tuples("select cause, sum(duration_ns) from cold_costs where kernel = 'k' group by 1")
    )
    for cause, ms in planted_ms.items():
        assert costs[cause] >= 0.98 * ms * MS
    assert sum(costs.values()) <= int(here.last.stdout)
    assert trace.value("select cold_ns from kernels") == sum(costs.values())
    return costs


@pytest.mark.parametrize("mode", ["full", "off"])
def test_a_first_launch_is_split_into_its_parts(here, mode):
    trace = here.script(
        TIMED_FIRST_LAUNCH.format(image=""),
        ACCSPY_GPU=mode,
        STANDIN_IMAGE_MS=10,
        STANDIN_MODULE_MS=40,
        STANDIN_FUNCTION_MS=20,
        STANDIN_FIRST_LAUNCH_MS=30,
    )
    costs = check_planted(here, trace, module_load=50, function_load=20, unexplained=30)
    assert trace.value("select first_host_ns from kernels") >= 89 * MS
    assert trace.value("select load_ns from modules") == costs["module_load"]
    assert set(
        trace.tuples(
            "select cause, basis, scope from cold_costs where scope not null and samples is null"
        )
    ) == {
        ("driver_init", "measured", "process"),
        ("context_create", "measured", "process"),
        ("module_load", "measured", "module"),
        ("function_load", "measured", "kernel"),
        ("unexplained", "inferred", "kernel"),
    }


def test_init_and_context_are_paid_once(here):
    trace = here.script("start(); start(); start()", STANDIN_INIT_MS=30, STANDIN_CONTEXT_MS=20)
    init, context = trace.rows("select * from cold_costs order by start_ns")
    assert (init.cause, context.cause) == ("driver_init", "context_create")
    assert init.duration_ns >= 29 * MS
    assert context.duration_ns >= 19 * MS
    assert trace.value("select count(*) from calls") == 6


def test_compiling_is_cut_out_of_the_load(here):
    script = TIMED_FIRST_LAUNCH.format(image="PTX")
    trace = here.script(script, STANDIN_IMAGE_MS=10, STANDIN_COMPILE_MS=60)
    assert "jit_cache_load" not in check_planted(here, trace, jit_compile=60, module_load=10)
    assert trace.value("select basis from cold_costs where cause = 'jit_compile'") == "measured"

    trace = here.script(script, STANDIN_CACHE_MS=15)
    assert "jit_compile" not in check_planted(here, trace, jit_cache_load=15)
    assert "/cache/entry" in trace.value("select evidence from cold_costs where cause like 'jit%'")


def test_with_no_cupti_compiling_is_inferred_or_said_to_be_unknown(here):
    trace = here.script("start(); load(PTX); load(PTX)", ACCSPY_GPU="off", STANDIN_COMPILE_MS=20)
    first, second = trace.rows("select * from cold_costs where module order by start_ns")
    assert (first.cause, first.basis) == ("jit_compile", "inferred")
    assert second.cause == "module_load"
    assert "JIT work is part of this is unknown" in second.evidence


def test_compiling_for_the_linker(here):
    trace = here.script(
        'start(); call("cuLinkAddData_v2", None, 1, PTX, 12, None, 0, None, None)',
        STANDIN_COMPILE_MS=20,
    )
    cost = trace.row("select * from cold_costs where cause = 'jit_compile'")
    assert cost.duration_ns >= 19 * MS
    assert cost.evidence.startswith("cuLinkAddData")


@pytest.mark.parametrize("records", [{}, {"STANDIN_RECORDS_EARLY": 1}, {"STANDIN_RECORDS_LATE": 1}])
def test_the_tracers_work_is_not_charged_to_the_program(here, records):
    script = """
        import time
        call("cuInit", 0)
        t0 = time.monotonic_ns()
        start()
        t1 = time.monotonic_ns()
        kernel = find(load(), "k")
        launch(kernel)
        print(t1 - t0, time.monotonic_ns() - t1)
        launch(kernel, times=5)
        time.sleep(1.2)
    """
    planted = {"STANDIN_TRACER_CONTEXT_MS": 80, "STANDIN_TRACER_LAUNCH_MS": 60}
    trace = here.script(script, STANDIN_CONTEXT_MS=10, **planted, **records)
    context_ns, launch_ns = map(int, here.last.stdout.split())
    assert 9 * MS <= trace.causes()["context_create"] <= context_ns - 79 * MS
    assert trace.value("select max(host_ns) from calls where name like '%Retain'") <= (
        context_ns - 79 * MS
    )
    assert max(trace.row("select first_host_ns, cold_ns from kernels").values()) <= (
        launch_ns - 59 * MS
    )
    assert trace.value("select sum(duration_ns) from overhead") >= 139 * MS


def test_a_second_kernel_of_a_module_pays_only_for_itself(here):
    trace = here.script(
        'start(); library = load(); launch(find(library, "a")); launch(find(library, "b"))',
        STANDIN_MODULE_MS=20,
        STANDIN_FUNCTION_MS=10,
    )
    assert trace.column("select distinct kernel from cold_costs where cause = 'module_load'") == [
        "a"
    ]
    assert trace.value("select cold_ns from kernels where kernel = 'b'") >= 9 * MS
    assert trace.column("select warm_host_ns from kernels") == [None, None]


@pytest.mark.parametrize(
    "loader",
    [
        'kernel = make("cuKernelGetFunction", kernel)',
        'call("cuKernelSetAttribute", 8, 0, kernel, 0)',
        'make("cuOccupancyMaxActiveBlocksPerMultiprocessor", kernel, 32, None)',
        'kernel = make("cuModuleGetFunction", make("cuLibraryGetModule", library), b"k")',
    ],
)
def test_a_load_before_the_launch_is_counted_once_and_where_it_was_paid(here, loader):
    script = f"""
        import time
        start(); library = load(); kernel = find(library, "k")
        {loader}
        before = time.monotonic_ns()
        launch(kernel)
        print(time.monotonic_ns() - before)
        launch(kernel)
    """
    trace = here.script(script, STANDIN_MODULE_MS=30, STANDIN_FUNCTION_MS=20)
    assert trace.causes()["module_load"] >= 29 * MS
    assert trace.causes()["function_load"] >= 19 * MS
    assert trace.column("select cold from launches") == [1, 0]
    assert trace.value("select first_host_ns from kernels") <= int(here.last.stdout)


def test_a_kernel_and_its_function_are_one(here):
    trace = here.script("""
        start(); kernel = find(load(), "k")
        launch(kernel); launch(make("cuKernelGetFunction", kernel)); launch(kernel)
    """)
    assert trace.tuples("select ordinal, cold from launches") == [(1, 1), (2, 0), (3, 0)]


def test_a_reused_handle_is_a_new_kernel(here):
    trace = here.script("""
        start()
        handles = set()
        for name in ["a", "b", "a"]:
            library = load(); kernel = find(library, name); launch(kernel, times=2)
            handles.add(kernel.value); call("cuLibraryUnload", library)
        launch(make("standinGetFunction", make("cuModuleLoadData", FATBIN), b"unseen"))
        assert len(handles) == 1
    """)
    assert trace.tuples("select kernel, ordinal, cold from launches") == [
        *[("a", 1, 1), ("a", 2, 0), ("b", 1, 1), ("b", 2, 0), ("a", 3, 1), ("a", 4, 0)],
        ("unseen", 1, 1),
    ]


def test_a_listed_kernel_is_named_and_timed(here):
    trace = here.script(
        'start(); launch(make("cuLibraryEnumerateKernels", 1, load()))', STANDIN_FUNCTION_MS=10
    )
    assert trace.value("select kernel from cold_costs where cause = 'function_load'") == "listed"


@pytest.mark.parametrize(
    "again",
    [
        "start(1)",
        'call("cuDevicePrimaryCtxReset_v2", 0); start()',
        'call("cuDevicePrimaryCtxRelease_v2", 0); start()',
        'call("standinUntracedReset", 0); start()',
    ],
)
def test_each_context_pays_again(here, again):
    trace = here.script(f"""
        start(); kernel = find(load(), "k")
        launch(kernel, stream=make("cuStreamCreate", 0)); launch(kernel)
        {again}
        launch(kernel, times=2)
    """)
    assert trace.tuples("select ordinal, cold from launches") == [(1, 1), (2, 0)] * 2
    assert trace.value("select count(*) from cold_costs where cause = 'context_create'") == 2
    assert (
        trace.value("select count(*) from cold_costs where evidence like '%into the context%'") == 2
    )


def test_nothing_is_loaded_into_a_context_that_the_launch_does_not_use(here):
    trace = here.script("""
        start(1); stream = make("cuStreamCreate", 0)
        start(0); launch(find(load(), "k"), stream=stream)
    """)
    assert trace.value("select device from launches") == 1
    assert trace.rows("select * from cold_costs where evidence like '%into the context%'") == []


def test_a_failed_launch_is_listed_but_not_counted(here):
    trace = here.script("""
        start(); library = load(); kernel = find(library, "k")
        assert try_launch(kernel, block=2000) == 1
        assert try_launch(find(library, "unloadable")) == 209
        launch(kernel, times=2)
    """)
    assert trace.tuples("select kernel, ordinal, result, gpu_ns from launches") == [
        ("k", None, 1, None),
        ("unloadable", None, 209, None),
        ("k", 1, 0, 1032),
        ("k", 2, 0, 1032),
    ]
    assert trace.tuples("select kernel, launches from kernels") == [("k", 2)]


def test_modules_say_what_they_are_and_where_from(here):
    cubin = bytearray(b"\x7fELF\x02".ljust(300, b"\0"))
    cubin[40], cubin[58], cubin[60] = 100, 64, 3  # three section headers, from offset 100
    (here.folder / "code.ptx").write_text(".version 7.0\n")
    trace = here.script(f"""
        start()
        make("cuModuleLoadDataEx", {bytes(cubin)}, 0, None, None)
        make("cuModuleLoadData", PTX)
        wrapper = (ctypes.c_uint64 * 3)(0x1466243B1, ctypes.cast(FATBIN, c_void_p).value)
        make("cuModuleLoadFatBinary", wrapper)
        make("cuModuleLoad", b"code.ptx")
    """)
    assert trace.tuples("select image, bytes, object from modules") == [
        ("cubin", 292, None),
        ("PTX", 12, None),
        ("fatbin", 64, None),
        ("PTX", 13, str(here.folder / "code.ptx")),
    ]
    program = here.programs / "launcher"
    assert here.trace(program, 1, 1).value("select object from modules") == str(program)


def test_the_runtimes_work_within_a_launch_statement_is_a_cost_and_the_users_is_not(here):
    trace = here.trace(here.programs / "statement")
    gaps = dict(
        trace.tuples(
            "select kernel, sum(duration_ns) from cold_costs"
            " where evidence like '%runtime''s own%' group by 1"
        )
    )
    assert list(gaps) == ["by_the_runtime"]
    assert gaps["by_the_runtime"] >= 39 * MS
    assert trace.column("select distinct function from kernels join sites using (stack)") == [
        "main"
    ]
