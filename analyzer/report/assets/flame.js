// The flame graph of the bytes at the peak. A click zooms in on a frame, or out to one above.

const FRAME_HEIGHT = 23;

function drawFlame(area, path) {
  area.replaceChildren();
  let rows = 0;
  const addFrame = (ancestors, left, width) => {
    const node = ancestors.at(-1);
    const share = Math.round((100 * node.bytes) / path[0].bytes);
    const text = `${node.name.replace(/^nn\.Module: |^\S*\/(?=\S+\(\d+\): )/, "")} · ${formatBytes(node.bytes)}`;
    const frame = add(area, "button", { textContent: width > 3 ? text : "", title: `${text} (${share}% of the peak)` });
    frame.onclick = () => drawFlame(area, ancestors);
    Object.assign(frame.style, {
      left: `${left}%`,
      width: `${width}%`,
      top: `${(ancestors.length - 1) * FRAME_HEIGHT}px`,
      background: ancestors.length > 1 ? `${ancestors[1].colour}80` : "var(--panel)",
    });
    rows = Math.max(rows, ancestors.length);
  };
  const addTree = (ancestors, left, width) => {
    addFrame(ancestors, left, width);
    const node = ancestors.at(-1);
    for (const child of node.children) {
      const childWidth = (width * child.bytes) / node.bytes;
      addTree([...ancestors, child], left, childWidth);
      left += childWidth;
    }
  };
  for (let depth = 1; depth < path.length; depth++) addFrame(path.slice(0, depth), 0, 100);
  addTree(path, 0, 100);
  area.style.height = `${rows * FRAME_HEIGHT}px`;
}

forEachFigure("flame", (figure, chart) => drawFlame(add(figure, "div", { className: "frames" }), [chart.flame]));
