// Who wakes whom, as a graph. The nodes stand on an ellipse, so that no arrow passes through one.

import { chooseContext } from "./choice.js";
import { button, byId, element, fill } from "./dom.js";
import { grouped, printable } from "./format.js";
import { mainRowOf } from "./links.js";
import { SLICE_INK, colourOf, familyOf } from "./palette.js";
import { shownRun, state } from "./state.js";

/** @typedef {{ name: string, context: number | null, x: number, y: number }} GraphNode */
/** @typedef {{ from: GraphNode, to: GraphNode, count: number }} Edge */

const MOST_NODES = 16;
const MOST_EDGES = 24;
const GRAPH_WIDTH = 900;
const NODE_WIDTH = 124;
const NODE_HEIGHT = 24;

export function showWakers() {
  const all = wakingEdges();
  /** @type {Set<GraphNode>} */
  const nodes = new Set();
  const edges = all.slice(0, MOST_EDGES).filter(({ from, to }) => new Set([...nodes, from, to]).size <= MOST_NODES && nodes.add(from).add(to));
  if (edges.length === 0) return void fill(byId("graph"));

  const height = Math.min(520, 110 + nodes.size * 26);
  alongChains([...nodes], edges).forEach((node, index) => {
    const angle = Math.PI + (2 * Math.PI * index) / nodes.size;
    node.x = GRAPH_WIDTH / 2 + (Math.cos(angle) * (GRAPH_WIDTH - NODE_WIDTH)) / 2;
    node.y = height / 2 + Math.sin(angle) * (height / 2 - 2 * NODE_HEIGHT);
  });
  const picture = shape("svg", { width: GRAPH_WIDTH, height }, ...edges.map((edge) => edgeShape(edge, edges[0].count, height)));
  const rest = edges.length < all.length ? ` It has the ${edges.length} most frequent of ${grouped(all.length)}.` : "";
  const hint = element("span.soft", `An arrow leads from a waker, with its count over the whole run. Tasks of one name are one.${rest}`);
  fill(byId("graph"), element("div.bar", element("h2", "Wake-ups"), hint), element("div.scrolls", element("div.graph", picture, ...[...nodes].map(nodeButton))));
}

/** The graph's edges, the most frequent first. Tasks of one name are merged into one node. */
function wakingEdges() {
  /** @type {Map<string, GraphNode>} */
  const nodes = new Map();
  const nodeOf = (/** @type {[string, number | null]} */ [label, context]) => {
    const name = familyOf(label);
    const node = nodes.get(name) ?? { name, context: mainRowOf(state.layout, context) ? context : null, x: 0, y: 0 };
    nodes.set(name, node);
    return node;
  };
  const each = shownRun().wakings.map(([waker, task, count]) => ({ from: nodeOf(waker), to: nodeOf(task), count }));
  const routes = [...Map.groupBy(each, ({ from, to }) => JSON.stringify([from.name, to.name])).values()];
  return routes.map((own) => ({ ...own[0], count: own.reduce((sum, { count }) => sum + count, 0) })).sort((a, b) => b.count - a.count);
}

/**
 * Orders the nodes so that a waker tends to stand beside those that it wakes.
 * @type {(nodes: GraphNode[], edges: Edge[]) => GraphNode[]}
 */
function alongChains(nodes, edges) {
  /** @type {Set<GraphNode>} */
  const ordered = new Set();
  const visit = (/** @type {GraphNode} */ node) => {
    if (ordered.has(node)) return;
    ordered.add(node);
    edges.filter(({ from }) => from === node).forEach(({ to }) => visit(to));
  };
  [...nodes.filter((node) => edges.every(({ to }) => to !== node)), ...nodes].forEach(visit);
  return [...ordered];
}

/** @param {GraphNode} node */
function nodeButton({ name, context, x, y }) {
  const made = context === null ? element("span", name) : button(name, () => chooseContext(context));
  const place = { left: `${x - NODE_WIDTH / 2}px`, top: `${y - NODE_HEIGHT / 2}px`, width: `${NODE_WIDTH}px`, height: `${NODE_HEIGHT}px` };
  Object.assign(made.style, place, context === null ? {} : { background: colourOf(name), color: SLICE_INK });
  return Object.assign(made, { title: printable(name) });
}

/**
 * Draws one edge as a curved arrow. It bends towards the middle of the graph, to keep clear of the nodes. It also bends
 * to its left, so that the arrows in both directions between two nodes do not coincide.
 * @type {(edge: Edge, most: number, height: number) => SVGElement}
 */
function edgeShape({ from, to, count }, most, height) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const bend = 26 / Math.hypot(dx, dy);
  const inward = { x: (from.x + dx / 2) * 0.6 + GRAPH_WIDTH * 0.2, y: (from.y + dy / 2) * 0.6 + height * 0.2 };
  const control = from === to ? { x: from.x, y: from.y - 56 } : { x: inward.x + dy * bend, y: inward.y - dx * bend };
  const [start, end] = [from, to].map((node, index) => {
    if (from === to) return { x: node.x + (index ? 22 : -22), y: node.y - NODE_HEIGHT / 2 };
    const out = 1 / Math.max(Math.abs(control.x - node.x) / (NODE_WIDTH / 2 + 2), Math.abs(control.y - node.y) / (NODE_HEIGHT / 2 + 2));
    return { x: node.x + (control.x - node.x) * out, y: node.y + (control.y - node.y) * out };
  });
  const angle = (Math.atan2(end.y - control.y, end.x - control.x) * 180) / Math.PI;
  return shape(
    "g",
    {},
    shape("title", {}, printable(`${from.name} wakes ${to.name}: ${grouped(count)}`)),
    shape("path", { d: `M${start.x},${start.y} Q${control.x},${control.y} ${end.x},${end.y}`, "stroke-width": 1 + (2 * count) / most }),
    shape("polygon", { points: "2,0 -9,-5 -9,5", transform: `translate(${end.x} ${end.y}) rotate(${angle})` }),
    shape("text", { x: (start.x + end.x) / 4 + control.x / 2, y: (start.y + end.y) / 4 + control.y / 2 }, grouped(count)),
  );
}

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) => SVGElement} */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, String(value)));
  made.append(...children);
  return made;
}
