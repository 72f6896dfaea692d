// The stacked memory timeline, on dygraphs.

const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

function ticks(low, high, step, label) {
  const all = [];
  for (let index = Math.ceil(low / step); index * step <= high; index++) all.push({ v: index * step, label: label(index * step) });
  return all;
}

function byteTicks(low, high, pixels) {
  const step = Math.max(1, 2 ** Math.ceil(Math.log2(((high - low) * 36) / Math.max(pixels, 36))));
  return ticks(low, high, step, formatBytes);
}

function timeTicks(low, high, pixels) {
  const least = Math.max(1, ((high - low) * 110) / Math.max(pixels, 110));
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((factor) => factor * decade).find((candidate) => candidate >= least);
  return ticks(low, high, step, (time) => formatTime(time, 9));
}

const memoryAxes = () => ({
  stepPlot: true,
  showLabelsOnHighlight: false,
  axisLineColor: themeColour("rule"),
  gridLineColor: themeColour("muted"),
  gridLineWidth: 0.15,
  axes: { x: { ticker: timeTicks, drawGrid: false, axisLabelWidth: 100 }, y: { ticker: byteTicks, axisLabelWidth: 66 } },
});

class Timeline {
  constructor(figure, chart) {
    this.chart = chart;
    this.layers = chart.stackings[chart.shown].layers;
    this.addTools(add(figure, "div", { className: "tools" }));
    this.plot = add(figure, "div", { className: "plot" });
    this.legend = add(figure, "div", { className: "legend" });
    new ResizeObserver(() => this.draw()).observe(this.plot);
    for (const event of ["themechange", "beforeprint", "afterprint"]) addEventListener(event, () => this.draw());
    matchMedia("print").onchange = () => this.draw();
    figure.timeline = this;
    this.draw();
  }

  addTools(tools) {
    const choice = add(tools, "select", { ariaLabel: "Stack by" });
    for (const stacking of this.chart.stackings) add(choice, "option", { textContent: `By ${stacking.by}` });
    choice.selectedIndex = this.chart.shown;
    choice.onchange = () => {
      this.layers = this.chart.stackings[choice.selectedIndex].layers;
      this.draw();
    };
    add(tools, "button", { textContent: "Reset zoom", onclick: () => this.graph.resetZoom() });
    add(tools, "span", { className: "muted", textContent: "Drag to zoom, shift-drag to pan." });
  }

  // Each layer is filled from zero to its top, the highest first, so the lower ones paint over it.
  rows() {
    return this.chart.times.map((time, point) => {
      let top = 0;
      const tops = this.layers.map((layer) => (top += layer.bytes[point]));
      return [time, this.chart.reserved[point] ?? null, this.chart.allocated[point], ...tops.reverse()];
    });
  }

  // A column narrower than a pixel is still drawn a pixel wide, so that no peak fades away.
  fillLayers({ drawingContext: context, allSeriesPoints, plotArea, seriesIndex }) {
    if (seriesIndex !== 2) return;
    const bottom = plotArea.y + plotArea.h;
    allSeriesPoints.slice(2).forEach((points, index) => {
      context.fillStyle = this.layers[this.layers.length - 1 - index].colour;
      const columns = new Map();
      const column = (point) => Math.round(Math.min(Math.max(plotArea.x + point.x * plotArea.w, 0), 1e4));
      points.forEach((point, at) => {
        const [left, right] = [column(point), column(points[at + 1] ?? point)];
        const total = allSeriesPoints[1][at].yval;
        const top = plotArea.y + point.y * plotArea.h;
        if (right > left + 1) context.fillRect(left + 1, top, right - left - 1, bottom - top);
        for (const x of [left, right]) if (!(columns.get(x)?.total >= total)) columns.set(x, { total, top });
      });
      for (const [x, { top }] of columns) context.fillRect(x, top, 1, bottom - top);
    });
  }

  drawMarks(graph) {
    const context = graph.hidden_ctx_;
    const area = graph.getArea();
    context.font = "12px system-ui, sans-serif";
    let taken = -Infinity;
    const drawLine = (mark, colour, row) => {
      const x = Math.round(graph.toDomXCoord(mark.time));
      if (x < area.x - 1 || x > area.x + area.w + 1) return;
      context.fillStyle = colour;
      context.globalAlpha = row === 0 ? 0.35 : 1;
      context.fillRect(x, area.y, 1, area.h);
      context.globalAlpha = 1;
      const width = context.measureText(mark.label).width;
      const fits = x + width + 4 < area.x + area.w;
      if (row === 0 && (x < taken || !fits)) return;
      context.fillText(mark.label, fits ? x + 4 : x - width - 4, area.y + 12 + 15 * row);
      if (row === 0) taken = x + width + 10;
    };
    for (const step of this.chart.steps) drawLine(step, themeColour("muted"), 0);
    drawLine(this.chart.peak, themeColour("ink"), 1);
    for (const alarm of this.chart.alarms) drawLine(alarm, themeColour("alarm"), 2);
  }

  showValues(point) {
    const { allocated, reserved, times, peak } = this.chart;
    const caption = point === undefined ? "At the peak," : "At";
    point ??= allocated.indexOf(peak.bytes);
    this.legend.replaceChildren();
    const addEntry = (name, bytes, swatch) => {
      const entry = add(this.legend, "span");
      if (swatch) add(entry, "i", swatch);
      entry.append(`${name} `);
      add(entry, "b", { textContent: formatBytes(bytes) });
    };
    addEntry(`${caption} ${formatTime(times[point])}: allocated`, allocated[point]);
    if (reserved.length > 0) addEntry("reserved", reserved[point], { className: "line" });
    for (const layer of this.layers) addEntry(layer.name, layer.bytes[point], { style: `background: ${layer.colour}` });
  }

  draw() {
    if (this.plot.clientWidth === 0) return;
    const zoom = this.graph?.isZoomed("x") ? this.graph.xAxisRange() : null;
    this.graph?.destroy();
    const { allocated, reserved } = this.chart;
    const highest = [...allocated, ...reserved].reduce((a, b) => Math.max(a, b), 1);
    const invisible = { strokeWidth: 0, highlightCircleSize: 0, plotter: (event) => this.fillLayers(event) };
    this.graph = new Dygraph(this.plot, this.rows(), {
      labels: ["time", "reserved", "allocated", ...this.layers.map((_, index) => `layer ${index}`)],
      series: {
        reserved: { color: themeColour("muted"), strokeWidth: 1.5 },
        allocated: { color: themeColour("ink"), strokeWidth: 0 },
        ...Object.fromEntries(this.layers.map((_, index) => [`layer ${index}`, invisible])),
      },
      ...memoryAxes(),
      dateWindow: zoom,
      valueRange: [0, highest * 1.16],
      drawCallback: (graph) => this.drawMarks(graph),
      highlightCallback: (event, time, points, row) => this.showValues(row),
      unhighlightCallback: () => this.showValues(),
    });
    this.showValues();
  }
}

forEachFigure("timeline", (figure, chart) => new Timeline(figure, chart));
