// Charts along the bars. Plotly gets only what is in view, thinned to what a screen can show,
// so that a long history stays quick.
const MOST_BUCKETS = 700;
const MOST_CANDLES = 400;
const MOST_MARKS = 500;
const FEWEST_BARS = 10;
const PIXELS_A_CANDLE = 9;

function buckets(first, last, most) {
  const size = Math.ceil((last - first + 1) / most);
  const found = [];
  for (let start = first; start <= last; start += size) found.push([start, Math.min(start + size - 1, last)]);
  return found;
}

function extremeRow(values, [start, end], way) {
  let best = start;
  for (let row = start; row <= end; row++) {
    if (values[row] !== null && (values[best] === null || way * values[row] > way * values[best])) best = row;
  }
  return best;
}

// Each bucket keeps its lowest and highest point, so no peak or trough is lost.
function lineInView(trace, times, first, last) {
  const kept = new Set([first, last]);
  for (const bucket of buckets(first, last, MOST_BUCKETS)) {
    kept.add(extremeRow(trace.y, bucket, -1)).add(extremeRow(trace.y, bucket, 1));
  }
  const rows = [...kept].sort((one, other) => one - other);
  return { ...trace, x: rows.map((row) => times[row]), y: rows.map((row) => trace.y[row]) };
}

function candlesInView(trace, times, first, last) {
  const merged = buckets(first, last, MOST_CANDLES);
  return {
    ...trace,
    x: merged.map(([start]) => times[start]),
    open: merged.map(([start]) => trace.open[start]),
    high: merged.map((bucket) => trace.high[extremeRow(trace.high, bucket, 1)]),
    low: merged.map((bucket) => trace.low[extremeRow(trace.low, bucket, -1)]),
    close: merged.map(([, end]) => trace.close[end]),
  };
}

// A mark has one row, and a stroke has two. When there are too many to tell apart, none is drawn.
function marksInView({ rows, ...trace }, times, first, last) {
  const seen = [...rows.keys()].filter((n) => (rows[n][1] ?? rows[n]) >= first && (rows[n][0] ?? rows[n]) <= last);
  const crowded = seen.length > MOST_MARKS;
  const x = [], y = [], text = [];
  for (const n of crowded ? [] : seen) {
    const stroke = Array.isArray(rows[n]);
    x.push(...(stroke ? [...rows[n].map((row) => times[row]), null] : [times[rows[n]]]));
    y.push(...(stroke ? [...trace.y[n], null] : [trace.y[n]]));
    text.push(...Array(stroke ? 3 : 1).fill(trace.text?.[n] ?? ""));
  }
  return { ...trace, x, y, text, crowded };
}

class Timeline {
  constructor(block, chart, times, draw) {
    Object.assign(this, { block, chart, times, draw });
  }

  async start() {
    const [first, last] = this.chart.view;
    const fitting = this.chart.prices ? Math.round(this.block.clientWidth / PIXELS_A_CANDLE) : Infinity;
    const plot = await this.show(Math.max(first, last - fitting), last);
    plot.on("plotly_relayout", (change) => {
      const ends = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
      if (ends[0]) this.show(...ends.map((time) => this.rowAt(time)));
    });
    plot.on("plotly_doubleclick", () => this.show(0, Infinity));
    for (const button of this.block.querySelectorAll(".controls button")) {
      button.onclick = () => this.shift(Number(button.dataset.move ?? 0), Number(button.dataset.zoom ?? 1));
    }
  }

  rowAt(time) {
    const row = this.times.findIndex((barTime) => barTime >= time);
    return row < 0 ? this.times.length - 1 : row;
  }

  shift(move, zoom) {
    const span = this.last - this.first;
    const first = Math.round(this.first + span * (move + (1 - zoom) / 2));
    return this.show(first, first + Math.round(span * zoom));
  }

  show(from, to) {
    const { times, chart } = this;
    const span = Math.min(Math.max(to - from, FEWEST_BARS), times.length - 1);
    const first = (this.first = Math.max(Math.min(from, times.length - 1 - span), 0));
    const last = (this.last = first + span);
    const traces = chart.traces.map((trace, number) => {
      const inView = trace.rows ? marksInView : trace.open ? candlesInView : lineInView;
      return { ...inView(trace, times, first, last), uid: `trace${number}` };
    });
    this.block.querySelector(".crowded").hidden = !traces.some((trace) => trace.crowded);
    const layout = { hovermode: "x unified", ...chart.layout, legend: { uirevision: "kept" } };
    layout.xaxis = { ...layout.xaxis, type: "date", range: this.range(first, last) };
    for (const name of ["yaxis", "yaxis2"]) layout[name] = { ...layout[name], fixedrange: true };
    return this.draw(this.block, traces, layout);
  }

  // A little wider than the bars, so that the first and the last candle are whole.
  range(first, last) {
    const inUtc = (time) => Date.parse(time.includes(" ") ? `${time.replace(" ", "T")}Z` : time);
    const [start, end] = [first, last].map((row) => inUtc(this.times[row]));
    const room = (0.7 * (end - start)) / Math.max(last - first, 1);
    return [start - room, end + room].map((time) => new Date(time).toISOString().slice(0, -1).replace("T", " "));
  }

  // Bring these rows into view, and say something about them.
  async visit([first, last], details) {
    const room = Math.max(20, Math.round((last - first) / 4));
    Object.assign(this.block.querySelector(".details"), { textContent: details ?? "", hidden: !details });
    await this.show(first - room, last + room);
    const { times } = this;
    const band = { type: "rect", yref: "paper", y0: 0, y1: 1, x0: times[first], x1: times[last], layer: "below" };
    const shapes = [...this.chart.layout.shapes, { ...band, fillcolor: "#e9f0fb", line: { color: "#e9f0fb", width: 12 } }];
    await Plotly.relayout(this.block.querySelector(".plot"), { shapes });
    this.block.scrollIntoView();
  }
}
