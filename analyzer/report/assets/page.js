// The theme, the tables and the bars. Text from a trace enters the page only as textContent.
"use strict";

const charts = JSON.parse(document.getElementById("charts").textContent);

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function forEachFigure(kind, draw) {
  for (const figure of document.querySelectorAll(`figure.${kind}`)) draw(figure, charts[figure.dataset.chart]);
}

function scaled(value, base, units, digits) {
  let unit = 0;
  for (; Math.abs(value) >= base && unit + 1 < units.length; unit++) value /= base;
  return `${Number(value.toFixed(digits))} ${units[unit]}`;
}

const formatBytes = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"], 2);
const formatTime = (nanoseconds, digits = 3) => scaled(nanoseconds, 1000, ["ns", "us", "ms", "s"], digits);

function setUpTheme() {
  const classes = document.documentElement.classList;
  classes.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
  document.getElementById("theme").onclick = () => {
    classes.toggle("dark");
    dispatchEvent(new Event("themechange"));
  };
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const isText = header.classList.contains("t");
  const descending = header.ariaSort ? header.ariaSort === "ascending" : !isText;
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = descending ? "descending" : "ascending";
  const number = (cell) => Number(cell.dataset.v ?? (parseFloat(cell.textContent) || 0));
  const compare = (left, right) =>
    isText ? left.textContent.localeCompare(right.textContent, "en", { numeric: true }) : number(left) - number(right);
  const column = header.cellIndex;
  const rows = [...body.rows].sort((a, b) => (descending ? -1 : 1) * compare(a.cells[column], b.cells[column]));
  body.append(...rows);
}

function setUpFilter(section) {
  const tools = document.createElement("div");
  tools.className = "tools";
  section.prepend(tools);
  const input = add(tools, "input", { type: "search", placeholder: "Filter by name", ariaLabel: "Filter by name" });
  const count = add(tools, "span", { className: "muted" });
  const rows = [...section.querySelector("tbody").rows];
  input.oninput = () => {
    const wanted = input.value.trim().toLowerCase();
    const matches = (cell) => `${cell.textContent}\n${cell.title}`.toLowerCase().includes(wanted);
    for (const row of rows) row.hidden = ![...row.querySelectorAll(".t")].some(matches);
    count.textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  };
  input.oninput();
  for (const header of section.querySelectorAll("th")) {
    if (header.textContent === section.dataset.sorted) header.ariaSort = "descending";
  }
}

function drawBars(figure, chart) {
  if (chart.bars.length > 0) add(figure, "figcaption", { textContent: chart.title });
  for (const bar of chart.bars) {
    const row = add(figure, "div");
    add(row, "span", { textContent: bar.name, title: bar.name });
    Object.assign(add(row, "i").style, { width: `${(100 * bar.value) / chart.bars[0].value}%`, background: chart.colour });
    add(row, "span", { textContent: bar.label });
  }
}

setUpTheme();
for (const header of document.querySelectorAll("th")) {
  header.tabIndex = 0;
  header.onclick = () => sortBy(header);
  header.onkeydown = (event) => event.key === "Enter" && sortBy(header);
}
for (const section of document.querySelectorAll("section[data-sorted]")) setUpFilter(section);
forEachFigure("bars", drawBars);
