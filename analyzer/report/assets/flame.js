// A flame graph of bytes or of time. A click zooms in on a frame, or out to one above.

const FRAME_HEIGHT = 23;

function drawFlame(area, path, format) {
  area.replaceChildren();
  let rows = 0;
  const addFrame = (ancestors, left, width) => {
    const node = ancestors.at(-1);
    const share = Math.round((100 * node.size) / path[0].size);
    const text = `${node.name.replace(/^nn\.Module: |^\S*\/(?=\S+\(\d+\): )/, "")} · ${format(node.size)}`;
    const frame = add(area, "button", { textContent: width > 3 ? text : "", title: `${text} (${share}% of all)` });
    frame.onclick = () => drawFlame(area, ancestors, format);
    Object.assign(frame.style, {
      left: `${left}%`,
      width: `${width}%`,
      top: `${(ancestors.length - 1) * FRAME_HEIGHT}px`,
      background: ancestors.length > 1 ? `${node.colour}80` : "var(--panel)",
    });
    rows = Math.max(rows, ancestors.length);
  };
  const addTree = (ancestors, left, width) => {
    addFrame(ancestors, left, width);
    const node = ancestors.at(-1);
    for (const child of node.children) {
      const childWidth = (width * child.size) / node.size;
      addTree([...ancestors, child], left, childWidth);
      left += childWidth;
    }
  };
  for (let depth = 1; depth < path.length; depth++) addFrame(path.slice(0, depth), 0, 100);
  addTree(path, 0, 100);
  area.style.height = `${rows * FRAME_HEIGHT}px`;
}

forEachFigure("flame", (figure, { root, unit }) =>
  drawFlame(add(figure, "div", { className: "frames" }), [root], unit === "bytes" ? formatBytes : formatTime),
);
