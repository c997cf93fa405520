/** A function's cost by source line, and by the calls on each line. */
import { emptyValues, joinableCells } from "perfk/core/measure.js";

const CONTEXT_LINES = 5;

/**
 * @typedef {import("perfk/tabs/code/view.js").CodeView} CodeView
 *
 * A line of a file, which is an index of `strings`, or with `callee` a call on it.
 * @typedef {{file: number, line: number, callee?: number, self?: number, total?: number}} Cost
 * @typedef {Cost & {kind: "line" | "call" | "file" | "gap", text?: string}} Line
 * @typedef {Map<number, Map<number, string>>} Texts by file and line
 */

/** @param {import("perfk/core/recording.js").Recording} recording @returns {Promise<Texts>} */
export async function readTexts({ sections }) {
  /** @type {Texts} */
  const texts = new Map();
  if (!sections.has("sources")) return texts;
  const { json, columns } = await sections.get("sources");
  columns.file.forEach((file, i) =>
    texts.set(file, (texts.get(file) ?? new Map()).set(columns.line[i], json.texts[i])),
  );
  return texts;
}

/** Gives each node of the focus, and each that it calls, a row. @param {CodeView} view @param {import("perfk/tabs/code/view.js").Focus} focus */
function assignRows({ measure, paths, rows }, focus) {
  const { nodes } = measure.recording;
  /** @type {Map<string, Cost & {nodes: Set<number>}>} */
  const costs = new Map();
  const inFocus = (/** @type {number} */ node) =>
    nodes.function[node] === focus.function &&
    (focus.everywhere || paths.ofNode[node] === focus.path);
  /** @type {(node: number, at: number, callee?: number) => void} */
  const add = (node, at, callee) => {
    const [file, line] = [nodes.file[at], nodes.line[at]];
    const key = `${file} ${line} ${callee === undefined ? "" : paths.function[callee]}`;
    const cost = costs.get(key) ?? { file, line, callee, nodes: new Set() };
    costs.set(key, cost);
    cost.nodes.add(node);
  };
  for (let node = 1; node < nodes.parent.length; node++) {
    const [parent, path] = [nodes.parent[node], paths.ofNode[node]];
    if (!rows.used[path]) continue;
    if (inFocus(node)) add(node, node);
    if (inFocus(parent) && path !== paths.ofNode[parent]) add(node, parent, path);
  }
  return [...costs.values()];
}

/** @param {CodeView} view @param {import("perfk/tabs/code/view.js").Focus} focus @returns {Cost[]} */
export function lineCosts(view, focus) {
  const { parent } = view.measure.recording.nodes;
  const { ofNode, recursive } = view.source.recording.paths;
  const costs = assignRows(view, focus);
  /** @type {(node: number, others: Set<number>) => boolean} */
  const isNested = (node, others) => {
    if (!recursive[ofNode[node]]) return false;
    do node = parent[node];
    while (node > 0 && !others.has(node));
    return node > 0;
  };
  const { self, total } = view.measure.reduce((part) => {
    const [cells, combination] = [joinableCells(part), part.combination];
    const { join } = combination;
    const byNode = emptyValues(parent.length, combination);
    const sums = emptyValues(costs.length, combination);
    for (let i = 0; i < cells.node.length; i++)
      byNode.self[cells.node[i]] = join(byNode.self[cells.node[i]], cells.value[i]);
    byNode.total.set(byNode.self);
    for (let node = parent.length - 1; node > 0; node--)
      byNode.total[parent[node]] = join(byNode.total[parent[node]], byNode.total[node]);
    costs.forEach(({ nodes, callee }, i) => {
      for (const node of nodes) {
        if (callee === undefined) sums.self[i] = join(sums.self[i], byNode.self[node]);
        if (!isNested(node, nodes)) sums.total[i] = join(sums.total[i], byNode.total[node]);
      }
    });
    return sums;
  });
  return costs
    .map(({ file, line, callee }, i) => ({ file, line, callee, self: self[i], total: total[i] }))
    .filter((cost) => cost.total || cost.self);
}

/** @param {Cost[]} costs @param {(cost: Cost) => number} key */
function groupBy(costs, key) {
  const groups = new Map(costs.map((cost) => [key(cost), /** @type {Cost[]} */ ([])]));
  for (const cost of costs) groups.get(key(cost))?.push(cost);
  return groups;
}

/** @param {number} file @param {Cost[]} costs its own @param {Map<number, string>} texts @returns {Line[]} */
function listFile(file, costs, texts) {
  const byLine = groupBy(costs, ({ line }) => line);
  const numbers = new Set(byLine.keys());
  const known = [...numbers].filter(Boolean).sort((a, b) => a - b);
  for (const line of texts.keys())
    if (line >= known[0] - CONTEXT_LINES && line <= known[known.length - 1] + CONTEXT_LINES)
      numbers.add(line);
  /** @type {Line[]} */
  const lines = [];
  for (const line of [...numbers].sort((a, b) => a - b)) {
    const here = byLine.get(line) ?? [];
    const own = here.find(({ callee }) => callee === undefined);
    if (texts.size && lines.length && !numbers.has(line - 1))
      lines.push({ kind: "gap", file, line });
    lines.push({ kind: "line", file, line, ...own, text: texts.get(line) });
    for (const call of here.sort((a, b) => Number(b.total) - Number(a.total)))
      if (call !== own) lines.push({ ...call, kind: "call", self: undefined });
  }
  return lines;
}

/** The costs amid their source, under a heading for each file if there are several. @param {Cost[]} costs @param {Texts} texts @returns {Line[]} */
export function listing(costs, texts) {
  const byFile = groupBy(costs, ({ file }) => file);
  return [...byFile].flatMap(([file, own]) => [
    ...(byFile.size > 1 ? [/** @type {Line} */ ({ kind: "file", file, line: 0 })] : []),
    ...listFile(file, own, texts.get(file) ?? new Map()),
  ]);
}
