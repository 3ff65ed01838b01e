// The collaboration graph. dagre places the boxes and routes the arrows.

const EDGE_KINDS = [
  ["call", "calls"],
  ["handoff", "hands off"],
  ["data", "data"],
  ["inferred", "data, inferred"],
];
const NODE_HEIGHT = 48;
const WIDEST_LABEL = 170;
const ruler = document.createElement("canvas").getContext("2d");

function graph(select) {
  const element = el("div");
  const show = (span) => {
    const boxes = element.querySelectorAll(".node");
    boxes.forEach((box, index) => box.setAttribute("aria-pressed", index === span.node));
    return boxes[span.node];
  };
  const update = (run, selected) => {
    updateChildren(element, drawGraph(run, select));
    show(selected);
  };
  return { element, update, show };
}

function drawGraph(run, select) {
  const { nodes, edges, note } = run.graph;
  if (!nodes.length) return el("p.empty", "This run has no agent, model or tool spans.");

  const layout = new dagre.graphlib.Graph({ multigraph: true });
  layout.setGraph({ rankdir: "TB", nodesep: 28, edgesep: 22, ranksep: 56, marginx: 12, marginy: 12 });
  nodes.forEach((node, index) => {
    const label = fitted(node.name);
    const width = Math.max(textWidth(label), textWidth(node.about) * 0.85) + 32;
    layout.setNode(`n${index}`, { label, width, height: NODE_HEIGHT });
  });
  edges.forEach((edge, index) => {
    const size = edge.label ? { width: textWidth(edge.label), height: 16, labelpos: "c" } : {};
    layout.setEdge(`n${edge.source}`, `n${edge.target}`, size, `e${index}`);
  });
  dagre.layout(layout);

  const pick = (node) => () => node.span !== null && select(run.spans[node.span]);
  const boxes = nodes.map((node, index) => graphNode(node, layout.node(`n${index}`), pick(node)));
  const arrows = edges.map((edge, index) =>
    graphEdge(edge, layout.edge(`n${edge.source}`, `n${edge.target}`, `e${index}`)),
  );
  const { width, height } = layout.graph();
  // It shrinks to fit while the text stays readable, and scrolls beyond that.
  const style = { "max-width": `${width * 1.15}px`, "min-width": `${width * 0.7}px` };
  const properties = {
    viewBox: `0 0 ${width} ${height}`,
    role: "group",
    "aria-label": "Collaboration graph",
    style,
  };
  const picture = svg("svg", properties, svg("defs", EDGE_KINDS.map(arrowHead)), arrows, boxes);
  const used = EDGE_KINDS.filter(([kind]) => edges.some((edge) => edge.kind === kind));
  const legend = el(
    "div.legend",
    used.map(([kind, text]) => el("span", el(`span.stroke.${kind}`), text)),
  );
  return [legend, note && notice(note), el("div.graph", picture)];
}

function textWidth(text) {
  ruler.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

/** Cut in the middle, since long names often differ only at the end. */
function fitted(text) {
  const letters = [...text];
  let label = text;
  for (let kept = Math.min(letters.length >> 1, 30); kept && textWidth(label) > WIDEST_LABEL; kept--)
    label = `${letters.slice(0, kept).join("")}…${letters.slice(-kept).join("")}`;
  return label;
}

function graphNode(node, { x, y, width, height, label }, onclick) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onclick();
  };
  const rx = node.kind === "agent" || node.kind === "workflow" ? 8 : height / 2;
  return svg(
    node.failed ? "g.node.failed" : "g.node",
    {
      role: "button",
      tabindex: 0,
      transform: `translate(${x} ${y})`,
      style: { "--colour": colour(node.colour) },
      onclick,
      onkeydown,
    },
    svg("title", `${node.kind} ${node.name}`),
    svg("rect", { x: -width / 2, y: -height / 2, width, height, rx }),
    svg("text.name", { y: -3 }, label),
    svg("text.about", { y: 13 }, node.about),
  );
}

function graphEdge({ kind, label }, { points, x, y }) {
  const at = (point) => `${point.x} ${point.y}`;
  const between = (a, b) => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });
  const bends = points.slice(1, -1).map((point, index, inner) => {
    const end = index === inner.length - 1 ? points.at(-1) : between(point, inner[index + 1]);
    return `Q${at(point)} ${at(end)}`;
  });
  const d = `M${at(points[0])}${bends.join("") || `L${at(points.at(-1))}`}`;
  return svg(
    `g.edge.${kind}`,
    svg("path", { d, "marker-end": `url(#arrow-${kind})` }),
    label && svg("text", { x, y: y + 4 }, label),
  );
}

function arrowHead([kind]) {
  const size = { markerWidth: 9, markerHeight: 9, markerUnits: "userSpaceOnUse" };
  const properties = { id: `arrow-${kind}`, viewBox: "0 0 10 10", refX: 9, refY: 5, orient: "auto", ...size };
  return svg(`marker.${kind}`, properties, svg("path", { d: "M0 0L10 5L0 10z" }));
}
