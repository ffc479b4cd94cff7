"""NVTX ranges."""


def test_every_kind_of_range_is_recorded_and_the_program_cannot_tell(here):
    bare = here.run(here.programs / "annotated").stdout
    trace = here.trace(here.programs / "annotated")
    assert here.last.stdout == bare
    rows = trace.tuples(
        "select name, domain, duration_ns not null from ranges"
        " where name not glob 'step*' and name != 'layer' order by start_ns"
    )
    assert rows == [
        ("warm-up", None, 1),
        ("wide \u00e9\u4e16", None, 1),
        ("registered", "mine", 1),
        ("crossing", None, 1),
        ("crossing", None, 1),
        ("", None, 1),
        ('never "ended"\n\x1b[2J', None, 0),
    ]
    assert trace.value(
        "select ranges.start_ns < before_ns from ranges, processes where name = 'warm-up'"
    )


def test_the_outermost_range_that_repeats_is_the_loop(here):
    trace = here.trace(here.programs / "annotated", STANDIN_MODULE_MS=30)
    assert trace.tuples("select found_from, range_name, passes from loops") == [
        ("ranges", "step #", 12)
    ]
    assert trace.tuples("select start_ns, duration_ns from iterations") == trace.tuples(
        "select start_ns, duration_ns from ranges where name glob 'step*'"
    )
    assert trace.findings() == []  # the load came in the warm-up


def test_ranges_alone_leave_no_trace(here):
    assert here.preloaded(here.programs / "annotated", "no-gpu").stderr == ""
    assert here.files() == []


def test_another_nvtx_tool_keeps_the_ranges(here):
    trace = here.trace(here.programs / "annotated", NVTX_INJECTION64_PATH="libother.so")
    assert trace.rows("select * from ranges") == []


def test_getenv_answers_as_it_did(here):
    script = """
        getenv = ctypes.CDLL(None).getenv
        getenv.restype = ctypes.c_char_p
        ctypes.CDLL(None).setenv(b"LATER", b"1", 1)
        names = b"", b"A", b"AB", b"A=", b"EMPTY", b"LATER", b"NVTX_INJECTION64_PATH_"
        print([getenv(name) for name in names])
    """
    bare = here.run(*here.python(script), A="=x", EMPTY="").stdout
    assert here.preloaded(*here.python(script), A="=x", EMPTY="").stdout == bare


def test_a_flood_of_ranges_crowds_no_launch_out(here):
    trace = here.trace(here.programs / "annotated", "flood")
    assert trace.tuples("select lost_records, launches from processes, kernels") == [(0, 30_000)]
    dropped = trace.column("select value + 0 from meta where key = 'dropped_ranges'")
    assert trace.value("select count(duration_ns) from ranges") + sum(dropped) == 3_000_000


def test_a_constructor_may_wait_for_a_thread_that_uses_nvtx(here):
    script = f"ctypes.CDLL('{here.programs / 'libmarking_plugin.so'}'); print('loaded')"
    assert here.preloaded("timeout", "60", *here.python(script)).stdout == "loaded\n"
