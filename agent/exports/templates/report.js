// Draws each chart. On a narrow screen, draws it again at the width of the paper before printing.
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
  const fitted = { ...layout, template, autosize: true, title: undefined };  // The title is the heading above it.
  fitted.margin = { l: 56, r: 32, b: 48, ...layout.margin, t: 28 };
  // Lines stay sharp on paper, and a browser allows only a few WebGL canvases.
  for (const trace of data) trace.type = trace.type?.replace(/gl$/, "");
  chart.replaceChildren();
  chart.style.maxWidth = `${PAPER_WIDTH}px`;
  chart.style.height = `${fitted.height}px`;
  const drawn = Plotly.newPlot(chart, data, fitted, { displayModeBar: false, responsive: true });
  if (data.some((trace) => ["scatter3d", "surface"].includes(trace.type))) drawn.then(addStill);
}

// A 3D scene prints blank, so paper gets a picture of it.
async function addStill(chart) {
  const src = await Plotly.toImage(chart, { format: "svg", width: PAPER_WIDTH, height: chart.clientHeight });
  chart.before(Object.assign(new Image(), { src, className: "still", alt: "A 3D chart" }));
}

addEventListener("beforeprint", () => {
  for (const chart of charts.filter((each) => each.clientWidth < PAPER_WIDTH)) {
    Plotly.relayout(chart, { width: PAPER_WIDTH });
    addEventListener("afterprint", () => Plotly.relayout(chart, { width: null, autosize: true }), { once: true });
  }
});
