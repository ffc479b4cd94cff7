"""The page, in a real browser."""

import json
import re
import shutil

import pytest
from export.conftest import Editable
from made_up_start import give_start

ROWS = "#kernels tr.row"
HOSTILE = [
    "</script><script>window.ran = 1</script>",
    "<!--<script>",
    '"><img src=x onerror="window.ran = 1">',
    "</noscript></pre><svg onload=window.ran=1>",
    "&lt;b&gt; \\u003c ${x} %s%n",
    "__proto__",
    "12",
    "\u4e16\u754c",
]


def column(page, title):
    index = page.texts("#kernels th").index(title)
    return page.texts(f"{ROWS} td:nth-child({index + 1})")


def test_it_opens_with_the_reports_causes_and_findings(here, show, pytorch):
    page = show(pytorch.path)
    report = here.accspy("report", "--all", pytorch.path).stdout
    causes = re.findall(r"^  (\w+) +([\d.]+ \w?s) +(<?\d+%)", report, re.MULTILINE)
    assert len(causes) > 5
    assert page.texts(".cause summary") == ["".join(cause) for cause in causes]
    assert page.text(".answer").startswith(re.search(r"Paid once: (.*)", report)[1])
    findings = re.findall(r"^  \d+\. (\w+): ([\d.]+ \w?s)", report, re.MULTILINE)
    shown = [tuple(re.match(r"(\w+) ([\d.]+ \w?s)", t).groups()) for t in page.texts(".finding h3")]
    assert findings and sorted(shown) == sorted(findings)
    first_screen = page.each(".total, .finding:first-child", "e.getBoundingClientRect().bottom")
    assert max(first_screen[:2]) < 800

    # Each bar begins where the one above it ended, and is as long as its share.
    bars = page.each(".cause .bar", "[parseFloat(e.style.left), parseFloat(e.style.width)]")
    table = here.accspy("report", "--table", "causes", "--format", "json", pytorch.path).stdout
    times = [row["duration_ns"] for row in json.loads(table)]
    for i, bar in enumerate(bars):
        expected = [100 * sum(times[:i]) / sum(times), 100 * times[i] / sum(times)]
        assert bar == pytest.approx(expected, abs=0.01)


def test_kernels_sort_by_value_and_filter_by_whole_name(show, pytorch):
    pytorch.change("update t_kernel set warm_gpu_ns = null where id % 3 = 0")
    page = show(pytorch.path)
    page.click("#kernels .more")
    launches = pytorch.column("select launches from kernels order by 1 desc")
    page.click("#kernels th button", "Launches")
    assert column(page, "Launches") == [f"{count:,}" for count in launches]
    page.click("#kernels th button", "Launches")
    assert column(page, "Launches") == [f"{count:,}" for count in reversed(launches)]

    unknown = pytorch.value("select count(*) from kernels where warm_gpu_ns is null")
    for _ in "descending", "ascending":
        page.click("#kernels th button", "GPU warm")
        assert column(page, "GPU warm")[-unknown:] == ["\u2013"] * unknown
    labels = page.texts(f"{ROWS} code")
    assert len(set(labels)) == len(launches)

    page.click("#kernels input")
    page.type("AT::NATIVE reduce")
    matching = pytorch.value(
        "select count(*) from kernels where kernel like '%at::native%' and kernel like '%reduce%'"
    )
    assert 0 < len(page.texts(ROWS)) == matching < len(launches)
    page.type(" no-such-kernel")
    assert page.text("#kernels [role=status]") == f"0 of {len(launches)} match"


def test_everything_works_from_the_keyboard(show, pytorch):
    page = show(pytorch.path)
    page.tab_to(".cause summary")
    page.press("Enter")
    assert page.each(".cause", "e.open")[:2] == [True, False]

    page.tab_to(".chart")
    page.press("ArrowRight")
    assert page.text("#passes .readout").startswith("Pass 2: ")
    page.press("End")
    passes = pytorch.value("select passes from loops")
    assert page.text("#passes .readout").startswith(f"Pass {passes}: ")
    heights = page.each(".chart circle:not(.cursor)", "e.cy.baseVal.value")
    assert len(heights) == passes and heights[0] == min(heights)

    page.tab_to("#kernels th button")
    page.press("Enter")
    assert page.texts("#kernels th[aria-sort=ascending]") == ["Kernel"]
    page.tab_to(".opener")
    page.press("Enter")
    assert "First launched from" in page.text(".panel")
    page.tab_to("#kernels .more")
    page.press("Enter")
    assert page.each(".opener", "e === document.activeElement").index(True) == 15

    page.tab_to(".flame button")
    page.press("ArrowDown", "ArrowRight")
    assert page.each(".flame :focus", "e.style.width") != ["100%"]
    page.press("Enter")
    assert page.each(".flame :focus", "e.style.width") == ["100%"]
    page.press("Escape")
    assert page.each(".flame :focus", "e.style.width") != ["100%"]
    page.press("ArrowUp")
    assert page.text("#flame .readout").startswith(f"Paid once: {page.text('.total .figure')}")


def test_a_kernel_opens_to_its_costs_its_distribution_and_its_call_site(here, show):
    (here.folder / "app.py").write_text(
        "from cuda import *\nstart()\nk = find(load(), 'work')\n"
        "for i in range(41):\n    launch(k, grid=3)\n    synchronise()\n"
    )
    trace = here.trace(*here.python("")[:2], "app.py", STANDIN_MODULE_MS=30)
    page = show(trace.path)
    page.click(".opener")
    panel = page.text(".panel")
    assert "module_load" in panel and "app.py:5" in panel
    assert "grid 3, block 32" in panel and "median 3.03 us" in panel
    for label in page.each(".histogram", "e.ariaLabel"):
        assert sum(map(int, re.findall(r": (\d+)", label))) == 40
    assert len(page.texts(".histogram")) == 2

    widths = dict(page.each(".flame button", "[e.textContent, parseFloat(e.style.width)]"))
    share = trace.causes()["module_load"] / sum(trace.causes().values())
    assert widths["module_load"] == pytest.approx(100 * share, abs=1)
    assert widths["<module> (app.py:5)"] >= widths["module_load"]


def test_hostile_names_stay_text(here, show):
    names = [name.encode() for name in HOSTILE] + [b"broken \xff \x1b[2J \xe2\x80\xae"]
    trace = here.script(f"""
        start()
        kernels = [find(load(), name) for name in {names}]
        for _ in range(9):
            for kernel in kernels:
                launch(kernel)
            synchronise()
    """)
    path = trace.path.rename(here.folder / "<img src=x onerror=ran=1>.sqlite")
    page = show("--compare", path, path)
    page.each(".opener", "e.click()")
    assert sorted(page.texts(".whole-name")) == sorted(
        [*HOSTILE, r"broken \xff \x1b[2J \xe2\x80\xae"]
    )
    assert path.name in page.text("#comparison")
    assert page.value("[window.ran, document.images.length, document.scripts.length]") == [
        *(None, 0, 2)
    ]

    page = show(path, scripts=False)
    assert "Paid once: " in page.text("noscript pre")
    assert path.name in page.text("noscript pre")
    assert page.texts("noscript pre *, img, svg") == []


def test_the_reports_warnings_are_shown(here, show, small):
    small.change(
        "update t_process set lost_records = 1234, gpu_timing = 'unavailable',"
        " gpu_timing_note = 'no CUPTI', rows_until_ns = 5e8"
    )
    warnings = show("t.sqlite").texts(".warning")
    report = " ".join(here.accspy("report", "t.sqlite").stdout.split())
    assert len(warnings) == report.count("Note:") == 3
    assert all(f"Note: {warning} " in report for warning in warnings)
    assert warnings[1].endswith("counted as module_load.")


def test_a_total_of_only_some_launches_is_marked(show, small):
    assert "\u2020" not in show(small.path).text("#kernels")
    small.change("update t_kernel set timed_launches = 2")
    assert column(show(small.path), "GPU total")[0].endswith("\u2020")


def test_a_run_with_no_kernels_says_so(here, show):
    page = show(here.script('call("cuInit", 0)', ACCSPY_GPU="off").path)
    assert "None were launched" in page.text("#kernels")
    assert "no steady pass" in page.text("#passes")
    assert not re.search("null|undefined|NaN", page.text("main"))


def check_contrast_and_fit(page, scheme):
    def luminance(colour):
        parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
        linear = [p / 12.92 if p <= 0.04045 else ((p + 0.055) / 1.055) ** 2.4 for p in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    assert page.value("document.documentElement.scrollWidth") <= 360
    pairs = page.each(
        "body *",
        """{
            if (![...e.childNodes].some(node => node.nodeType === Node.TEXT_NODE)) return null;
            let back = e;
            while (getComputedStyle(back).backgroundColor.startsWith("rgba"))
                back = back.parentNode;
            return getComputedStyle(e).color + "|" + getComputedStyle(back).backgroundColor;
        }""",
    )
    for pair in set(pairs) - {None}:
        text, back = map(luminance, pair.split("|"))
        assert (max(text, back) + 0.05) / (min(text, back) + 0.05) >= 4.5, pair
    back = luminance(page.each("body", "getComputedStyle(e).backgroundColor")[0])
    assert (back < 0.1) == (scheme == "dark")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast_and_fits_a_phone(show, pytorch, scheme):
    page = show("--compare", pytorch.path, pytorch.path, width=360, scheme=scheme)
    page.click(".opener")
    check_contrast_and_fit(page, scheme)


def test_two_traces_are_compared_or_shown_together(here, show):
    for name, grid, kernel in ("before", 100, "old"), ("after", 300, "new"):
        here.script(
            f"""
            start()
            for name, grid in ("changed", {grid}), ("kept", 50), ("{kernel}", 9):
                launch(find(load(), name), grid, times=30)
            """,
            ACCSPY_OUTPUT=f"{name}.sqlite",
        )
    page = show("--compare", "before.sqlite", "after.sqlite")
    first_line = here.accspy("compare", "before.sqlite", "after.sqlite").stdout.splitlines()[0]
    assert first_line.startswith("Verdict: Slower: changed takes 3.00 times as long")
    assert "Verdict: " + page.text("#comparison .answer") == first_line
    assert "1 slower, 1 same" in page.text("#comparison .tally")
    changed = next(row for row in page.texts("#comparison tr.row") if row.startswith("changed"))
    assert re.search(r"100 us300 us3\.00.*slower$", changed)
    assert set(page.each(".twin .bar", "e.offsetLeft")) == {0}
    assert page.texts("[aria-label='unpaired kernels'] tr.row") == ["oldbefore30", "newafter30"]

    (here.folder / "runs").mkdir()
    for name in "1.sqlite", "2.sqlite":
        shutil.copy(here.folder / "after.sqlite", here.folder / "runs" / name)
    page = show("--compare", "--map", "old=new", "before.sqlite", "runs")
    assert "old \u2192 new" in page.text("#comparison")
    assert column(page, "Launches") == ["30"] * 3

    page = show("before.sqlite", "after.sqlite")
    assert "over 2 processes" in page.text(".sums")
    assert sorted(column(page, "Process")) == ["process 1"] * 3 + ["process 2"] * 3
    assert len(page.texts("#processes tr.row")) == 2


def test_the_page_reads_no_single_launches(here, small):
    """So neither its size nor the time to make it grows with them."""
    here.accspy("analyse", "t.sqlite")  # converting an older format does read them
    page = here.accspy("export", "--format", "html", "-o", "-", "t.sqlite").stdout
    small.change("drop table t_launch; drop table t_call; drop table t_copy")
    assert here.accspy("export", "--format", "html", "-o", "-", "t.sqlite").stdout == page


@pytest.mark.parametrize("has_start", [False, True])
def test_a_huge_run_stays_under_5_mb_and_says_what_is_left_out(here, show, has_start):
    trace = here.script("list(passes())", ACCSPY_OUTPUT="t.sqlite", ACCSPY_STACKS="off")
    Editable(trace.path).change("""
        delete from t_cold_cost; -- the real kernel's may by chance be the largest
        create temp table n as with recursive r(i) as
            (select 100 union all select i + 1 from r where i < 2099) select i from r;
        alter table n add long;
        update n set long = 'k' || i || replace(hex(zeroblob(300)), '0', '\u0301<');
        insert into t_process(id, command, complete, finished, started_unix_ns, start_ns)
            select i, long, 1, 1, 0, 0 from n;
        insert into t_kernel(id, process, name, launches, total_gpu_ns, first_stack)
            select i, i, long, 5000, i * 1e6, i from n;
        insert into t_location(id, function, file, line) select i, long, long, i from n;
        insert into t_stack select i from n;
        insert into t_frame select a.i, b.i, 100 + (a.i * 7 + b.i) % 2000
            from n a, n b where b.i < 104;
        insert into t_role select i, printf('%.104c', 'u') from n;
        insert into t_shape(id, kernel) select i, i from n;
        insert into t_shape_total(shape, launches) select i, 5000 from n;
        insert into t_pattern(shape, pattern, evidence) select i, 'drift', long || 'p' from n;
        insert into t_cold_cost(process, cause, start_ns, duration_ns, wall_ns, basis, kernel,
                stack, evidence)
            select i, 'cause' || (i % 18), 0, 1e6, 1e6, 'measured', i, i, long || 'e' from n;
        insert into t_finding(process, rule, cost_ns, evidence)
            select i, 'r', i, long || 'f' from n;
        insert into t_loop(process, passes, steady_ns, steady_from)
            select i, 1e6, 1000, 2 from n where i < 130;
        insert into t_pass select a.i, b.i - 99, 0, 1000 + 1e9 * (b.i = 100), 0, b.i > 100, 0
            from n a, n b where a.i < 130;
    """)
    if has_start:
        names = [f"{i}" + "<" * 300 for i in range(4000)]
        texts = [dict.fromkeys(["subject", "package", "evidence"], name) for name in names]
        parts = [
            {"cause": f"c{i % 30}", "duration_ns": 10**6, "member": 1 + i // 100, **each}
            for i, each in enumerate(texts)
        ]
        fixes = [{"cause": "import", "cost_ns": 1, "advice": name} for name in names]
        give_start(trace.path, parts, fixes, commands=[f"{name} x" for name in names[:40]])
    else:
        Editable(trace.path).change("delete from t_start")
    page = show("t.sqlite")
    assert len(page.texts(".lane-title")) == 13 * has_start
    assert (here.folder / "page.html").stat().st_size < 4_500_000  # a comparison has the rest
    for part in "findings", "passes", "kernels", "flame", "processes":
        assert "are left out" in page.text(f"#{part} .left-out")
    assert "of 2,001 kernels" in page.text("#kernels .left-out")
    assert page.texts(f"{ROWS} code")[0].startswith("k2099")
    assert "The first 2,000 passes are drawn" in page.text("#passes")
    assert page.text("#flame .readout").startswith(f"Paid once: {page.text('.total .figure')}")


def test_stalls_are_marked_on_the_plot_of_passes(here, show, pytorch):
    here.accspy("analyse", pytorch.path)
    pytorch.change("""
        delete from t_stall;
        insert into t_stall (process, iteration, start_ns, duration_ns, cause, subject, pass_ns)
        values (1, 3, 0, 20e6, 'cpu_wait', null, 9e9), (1, 3, 0, 230e6, 'gc', '<b>old</b>', 9e9),
            (1, 5, 0, 50e6, 'sleep', null, 60e6), (1, 9999, 0, 40e6, 'sleep', null, 60e6)""")
    page = show(pytorch.path)
    assert "Stalls took 340 ms in 3 passes. The worst is in pass 3: 250 ms" in page.text("#passes")
    assert "are a later loop's, and are not plotted" in page.text("#passes")
    (top,) = page.each("#passes svg", "e.getBoundingClientRect().top")
    tops = page.each("#passes svg .stall", "e.getBoundingClientRect().top")
    assert len(tops) == 2 and top <= tops[0] < tops[1]
    page.tab_to("#passes .chart")
    page.press("ArrowRight", "ArrowRight")
    assert "stalled for 250 ms, most of it gc (<b>old</b>)" in page.text("#passes .readout")
