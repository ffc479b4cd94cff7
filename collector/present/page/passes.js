// The time of each pass as it settles.

const PLOT = { height: 230, left: 62, right: 16, top: 12, bottom: 34 };
const MOST_PASSES_EVENLY_SPACED = 60;

function idleInFirstPass(loop) {
  const idle = data.idle_passes?.find((each) => each.process === loop.process);
  return idle && ` with ${time(idle.idle_ns)} idle`;
}

function describeLoop(loop) {
  return present([
    `First pass ${time(loop.first_ns)}`,
    idleInFirstPass(loop),
    loop.first_is_warm_up === 1 && " (a warm-up from another line)",
    loop.steady_from === null
      ? `, later ones about ${time(loop.steady_ns)}, all with cold work`
      : `, steady ${time(loop.steady_ns)} from pass ${count(loop.steady_from)}`,
    `; ${loop.has_more === 1 ? "over " : ""}${plural(loop.passes, "pass", "passes")}`,
    loop.range_name !== null && ` of the NVTX range "${loop.range_name}"`,
    loop.between_ns > 0 && `, with ${time(loop.between_ns)} between them`,
    ".",
  ]).join("");
}

function describeStall(stall) {
  return present([
    `${time(stall.stall_ns)}, most of it ${stall.cause_name}`,
    stall.subject !== null && ` (${stall.subject})`,
    stall.novelty !== null && `; new: ${stall.novelty}`,
  ]).join("");
}

function describeStalls({ stalls, passes }) {
  const [worst] = stalls;
  const hasLater = stalls.some((stall) => stall.iteration > passes);
  return (
    `Stalls took ${time(worst.all_ns)} in ${plural(worst.passes, "pass", "passes")}. ` +
    `The worst is in pass ${count(worst.iteration)}: ${describeStall(worst)}.` +
    (hasLater ? ` Passes after ${count(passes)} are a later loop's, and are not plotted.` : "")
  );
}

function describePass(pass, stall) {
  const cold = pass.cold_ns > 0 ? `, of which ${time(pass.cold_ns)} is paid once` : "";
  const state = pass.steady ? "steady" : "not steady";
  const stalled = stall ? ` It stalled for ${describeStall(stall)}.` : "";
  return `Pass ${count(pass.iteration)}: ${time(pass.duration_ns)}${cold}; ${state}.${stalled}`;
}

// Round values from `low` to `high`, for a logarithmic axis.
function logTicks(low, high, room) {
  for (const steps of [[1, 2, 5], [1, 3], [1]]) {
    const ticks = [];
    for (let power = 1; power <= high; power *= 10)
      ticks.push(
        ...steps.map((step) => step * power).filter((tick) => tick >= low && tick <= high),
      );
    if (ticks.length <= room || steps.length === 1) return ticks;
  }
}

function passAxes(loop, stalls, width) {
  const passes = loop.stored;
  const times = [
    loop.steady_ns,
    ...passes.map((pass) => pass.duration_ns),
    ...stalls.map((stall) => stall.pass_ns),
  ].map((ns) => Math.max(ns, 1));
  const [low, high] = [Math.min(...times) / 1.6, Math.max(...times) * 1.6];
  const last = passes.at(-1).iteration;
  const isEven = last <= MOST_PASSES_EVENLY_SPACED;
  const [left, span] = [PLOT.left + 14, width - PLOT.left - PLOT.right - 28];
  const floor = PLOT.height - PLOT.bottom;
  const stride = [1, 2, 5, 10, 20].find((step) => (last / step) * 36 <= span) ?? 50;
  return {
    floor,
    x: (n) =>
      left + span * (isEven ? (n - 1) / Math.max(last - 1, 1) : Math.log(n) / Math.log(last)),
    y: (ns) =>
      floor - ((floor - PLOT.top) * Math.log(Math.max(ns, 1) / low)) / Math.log(high / low),
    xTicks: isEven
      ? passes.map((pass) => pass.iteration).filter((n) => n === 1 || n % stride === 0)
      : logTicks(1, last, span / 50),
    yTicks: logTicks(low, high, 7),
    title: isEven ? "pass" : "pass, on a logarithmic scale",
  };
}

function passChart(loop) {
  const passes = loop.stored;
  const stalls = loop.stalls.filter((stall) => stall.iteration <= passes.at(-1).iteration);
  const readout = html("p.readout", { role: "status" });
  const cursor = svg("circle", { class: "cursor", r: 8 });
  let axes = null;
  let chosen = 0;

  function choose(index) {
    chosen = Math.max(0, Math.min(index, passes.length - 1));
    const stall = stalls.find((each) => each.iteration === passes[chosen].iteration);
    readout.textContent = describePass(passes[chosen], stall);
    if (axes)
      fill(
        cursor,
        { cx: axes.x(passes[chosen].iteration), cy: axes.y(passes[chosen].duration_ns) },
        [],
      );
  }

  const chart = html("div.chart", {
    tabindex: 0,
    role: "group",
    "aria-label": "Time of each pass. The arrow keys choose a pass.",
    style: `height:${PLOT.height}px`,
    onkeydown(event) {
      const step = {
        ArrowLeft: -1,
        ArrowRight: 1,
        PageUp: -100,
        PageDown: 100,
        Home: -1e9,
        End: 1e9,
      }[event.key];
      if (!step || event.altKey) return;
      event.preventDefault();
      choose(chosen + step);
    },
    onpointermove(event) {
      if (!axes) return;
      const x = event.clientX - chart.getBoundingClientRect().left;
      const distances = passes.map((pass) => Math.abs(axes.x(pass.iteration) - x));
      choose(distances.indexOf(Math.min(...distances)));
    },
  });

  whenResized(chart, (width) => {
    axes = passAxes(loop, stalls, width);
    const { x, y, floor } = axes;
    const rule = (kind, ns) =>
      svg("line", { class: kind, x1: PLOT.left, x2: width - PLOT.right, y1: y(ns), y2: y(ns) });
    const label = (left, top, anchor, text) =>
      svg("text", { x: left, y: top, "text-anchor": anchor }, text);
    const dot = (pass) =>
      svg("circle", {
        class: pass.steady ? "warm" : "paid",
        cx: x(pass.iteration),
        cy: y(pass.duration_ns),
        r: pass.steady && pass.iteration > MOST_PASSES_EVENLY_SPACED ? 1.5 : 4,
      });
    // Its height includes the host time that led up to the pass.
    const mark = (stall) =>
      svg("path", {
        class: "stall",
        d: `M${x(stall.iteration)},${y(loop.steady_ns)}V${y(stall.pass_ns)}l-5,-9h10l-5,9`,
      });
    const points = passes.map((pass) => `${x(pass.iteration)},${y(pass.duration_ns)}`).join(" ");
    replace(
      chart,
      svg(
        "svg",
        { width, height: PLOT.height, "aria-hidden": true },
        axes.yTicks.map((ns) => [
          rule("grid", ns),
          label(PLOT.left - 6, y(ns) + 4, "end", time(ns).replace(/\.0+/, "")),
        ]),
        axes.xTicks.map((n) => label(x(n), floor + 14, "middle", count(n))),
        label((width + PLOT.left) / 2, floor + 30, "middle", axes.title),
        rule("steady", loop.steady_ns),
        svg("polyline", { points }),
        passes.map(dot),
        stalls.map(mark),
        cursor,
      ),
    );
    choose(chosen);
  });
  choose(0);
  return [chart, readout];
}

function passesSection() {
  if (!data.loops.length)
    return section(
      "passes",
      "Passes",
      html("p", "No launches repeat in a pattern, so there is no steady pass."),
    );
  const body = html("div");
  function show(loop) {
    replace(
      body,
      html("p", describeLoop(loop)),
      loop.stalls.length > 0 && html("p", describeStalls(loop)),
      legend(
        ["paid", "not steady"],
        ["warm", "steady"],
        loop.stalls.length > 0 && ["stall", "a stall, with the host time before its pass"],
        ["dashed", "the usual pass"],
      ),
      loop.stored.length > 0 && passChart(loop),
      html(
        "p.note",
        "Times are on a logarithmic scale, without accspy's own work.",
        loop.stored.length < loop.passes && [
          ` The first ${count(loop.stored.length)} passes are drawn, and the view `,
          html("code", "iterations"),
          " has later ones.",
        ],
      ),
    );
  }
  show(data.loops[0]);
  const chooser = html(
    "select",
    { onchange: () => show(data.loops[chooser.selectedIndex]) },
    data.loops.map((loop) => html("option", `${loop.who}: first pass ${time(loop.first_ns)}`)),
  );
  return section(
    "passes",
    "Passes",
    several && html("p.controls", html("label", "Passes of ", chooser)),
    body,
    leftOut(
      data.loops,
      "processes' loops, those with the least excess,",
      "accspy report --table loops",
    ),
  );
}
