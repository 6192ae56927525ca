// Draws each chart, and draws it again at the width of the paper.
const PAPER_WIDTH = 660;
const AXIS = { automargin: true, gridcolor: "#e8ecef", zerolinecolor: "#c5ccd2", title: { standoff: 10 } };
const template = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1c2630" },
    title: { x: 0, xref: "paper", font: { size: 15 } },
    xaxis: AXIS,
    yaxis: AXIS,
  },
};
const charts = [...document.querySelectorAll(".chart")];

for (const chart of charts) {
  const { data, layout } = JSON.parse(chart.dataset.figure);
  delete chart.dataset.figure;
  const fitted = { ...layout, template, width: undefined, autosize: true, height: Math.min(layout.height ?? 380, 900) };
  fitted.margin = { l: 56, r: 16, b: 48, ...layout.margin, t: layout.title?.text ? 56 : 28 };
  // Lines stay sharp on paper, and a browser allows only a few WebGL canvases.
  for (const trace of data) trace.type = trace.type?.replace(/gl$/, "");
  chart.replaceChildren();
  chart.style.height = `${fitted.height}px`;
  Plotly.newPlot(chart, data, fitted, { displayModeBar: false, responsive: true });
}

const resize = (width) => charts.forEach((chart) => Plotly.relayout(chart, { width, autosize: !width }));
addEventListener("beforeprint", () => resize(PAPER_WIDTH));
addEventListener("afterprint", () => resize(null));
