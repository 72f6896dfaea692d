// Two runs' memory curves on one time axis.

// Each curve holds its value until its next point, and ends with its run.
function overlayRows(curves) {
  const times = [...new Set(curves.flatMap((curve) => curve.times))].sort((a, b) => a - b);
  const next = curves.map(() => 0);
  const highestAt = (time) => (curve, index) => {
    if (time > curve.times.at(-1)) return null;
    let highest = null;
    for (; curve.times[next[index]] === time; next[index]++) highest = Math.max(highest, curve.bytes[next[index]]);
    return highest ?? curve.bytes[next[index] - 1];
  };
  return times.map((time) => [time, ...curves.map(highestAt(time))]);
}

function drawOverlay(figure, { curves }) {
  const plot = add(figure, "div", { className: "plot" });
  const legend = add(figure, "div", { className: "legend" });
  for (const curve of curves) {
    const entry = add(legend, "span");
    add(entry, "i", { style: `background: ${curve.colour}` });
    entry.append(curve.name);
  }
  add(legend, "span", { className: "muted", textContent: "Drag to zoom, double-click to reset." });
  figure.graph = new Dygraph(plot, overlayRows(curves), {
    ...memoryAxes(),
    labels: ["time", ...curves.map((curve) => curve.name)],
    colors: curves.map((curve) => curve.colour),
    strokeWidth: 1.5,
    includeZero: true,
  });
}

forEachFigure("overlay", drawOverlay);
