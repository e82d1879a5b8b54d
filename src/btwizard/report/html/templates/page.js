async function unpack(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length).map((_, place) => letters.charCodeAt(place));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function draw(block, traces, chartLayout) {
  const layout = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: "#5d6776" },
    margin: { l: 10, r: 10, t: 10, b: 10 },
    // Under a finger, a drag must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    hoverlabel: { namelength: -1 },
    ...structuredClone(chartLayout),
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal", ...chartLayout.legend },
  };
  for (const name of ["xaxis", "yaxis", "yaxis2"]) {
    layout[name] = { automargin: true, gridcolor: "#eef0f4", zerolinecolor: "#c9cfd8", ...layout[name] };
  }
  const config = { responsive: true, displayModeBar: false, showTips: false };
  return Plotly.react(block.querySelector(".plot"), traces, layout, config);
}

const data = await unpack(document.getElementById("data").textContent);
const prices = new Map();

document.querySelectorAll(".block.listing").forEach((block, number) => {
  startListing(block, data.listings[number], (span, details) => prices.get(block.closest("section"))?.visit(span, details));
});
for (const [number, block] of document.querySelectorAll(".block.chart").entries()) {
  const chart = data.charts[number];
  if (chart.view) {
    const bars = (chart.traces[0].y ?? chart.traces[0].open).length;
    const skipped = new Set(chart.skipped);
    const times = data.times.filter((_, row) => row >= chart.first_row && !skipped.has(row));
    const timeline = new Timeline(block, chart, times.slice(0, bars), draw);
    await timeline.start();
    if (chart.prices) prices.set(block.closest("section"), timeline);
  } else {
    await draw(block, chart.traces, chart.layout);
  }
  // Let the browser paint and answer between charts.
  await new Promise((resume) => setTimeout(resume));
}
document.body.dataset.drawn = "all";
