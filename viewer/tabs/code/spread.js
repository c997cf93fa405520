/** How a row's value is spread over ranks, or over threads where there are not several ranks. */
import { growingCells } from "perfk/core/cells.js";
import { emptyValues } from "perfk/core/measure.js";
import { outermostOf } from "perfk/tabs/code/rows.js";
import { element, svg } from "perfk/ui/dom.js";
import { formatAmount, formatLocation } from "perfk/ui/format.js";

const CHART_WIDTH = 72;
const CHART_HEIGHT = 14;

/**
 * @typedef {import("perfk/core/measure.js").Measure} Measure
 * @typedef {import("perfk/core/measure.js").Part} Part
 * @typedef {import("perfk/tabs/code/rows.js").Row} Row
 * @typedef {{bars: number[], min: number, mean: number, max: number, worst: number}} Summary
 */

/** The cells in the order of their paths, so that those below a path lie together. @param {Part["cells"]} cells @param {import("perfk/core/paths.js").Paths} paths */
function indexByPath(cells, { count, ofNode }) {
  const starts = new Int32Array(count + 2);
  for (let i = 0; i < cells.node.length; i++) starts[ofNode[cells.node[i]] + 2]++;
  for (let path = 2; path < starts.length; path++) starts[path] += starts[path - 1];
  const order = new Int32Array(cells.node.length);
  for (let i = 0; i < order.length; i++) order[starts[ofNode[cells.node[i]] + 1]++] = i;
  return { cells, starts, order };
}

/** A bar stands for the largest of its values. @param {Float64Array} values @returns {Summary} */
function summarize(values) {
  const bars = new Array(Math.min(values.length, CHART_WIDTH / 2)).fill(0);
  let [min, max, sum, count, worst] = [NaN, NaN, 0, 0, -1];
  values.forEach((value, i) => {
    if (!Number.isFinite(value)) return;
    const bar = Math.floor((i * bars.length) / values.length);
    bars[bar] = Math.max(bars[bar], value);
    if (!(value >= min)) min = value;
    if (!(value <= max)) [max, worst] = [value, i];
    sum += value;
    count++;
  });
  return { bars, min, mean: sum / count, max, worst: min < max ? worst : -1 };
}

/** @param {Summary} summary */
function drawChart({ bars, max }) {
  const step = Math.min(CHART_WIDTH / bars.length, 12);
  const outline = bars.map((value, i) => {
    const height = Math.max(max > 0 ? (value / max) * CHART_HEIGHT : 0, 0.5);
    return `M${i * step} ${CHART_HEIGHT}v${-height}h${step > 3 ? step - 1 : step}v${height}z`;
  });
  return svg(
    "svg",
    { class: "spread", width: CHART_WIDTH, height: CHART_HEIGHT },
    svg("path", { d: outline.join("") }),
  );
}

export class Spread {
  /** @type {Map<Part, ReturnType<typeof indexByPath>>} */
  #indexes = new Map();
  /** @type {WeakMap<Row, Record<"self" | "total", Summary>>} */
  #known = new WeakMap();

  /** @param {Measure} measure @param {import("perfk/core/selection.js").Scope} scope */
  constructor(measure, scope) {
    const { locations } = measure.recording;
    const chosen = measure.recording.chosenLocations(scope);
    const threads = [...locations.keys()].filter((index) => chosen?.[index] ?? true);
    const ranks = [...new Set(threads.map((index) => locations[index].rank))]
      .filter((rank) => rank >= 0)
      .sort((a, b) => a - b);
    this.measure = measure;
    this.threads = threads;
    this.unit = ranks.length > 1 ? "rank" : "thread";
    /** Ranks, or indices of locations. */
    this.members = ranks.length > 1 ? ranks : threads;
    const places = new Map(this.members.map((member, place) => [member, place]));
    this.places = Int32Array.from(
      locations,
      ({ rank }, index) => places.get(ranks.length > 1 ? rank : index) ?? -1,
    );
  }

  /** @param {Row} row */
  of(row) {
    const known = this.#known.get(row);
    if (known) return known;
    const { self, total } = this.measure.reduce((part) => this.#gather(part, row));
    const both = { self: summarize(self), total: summarize(total) };
    this.#known.set(row, both);
    return both;
  }

  /** Cells that may be joined within each member. @param {Part} part */
  #cellsOf({ cells, asOne }) {
    if (!asOne || this.unit === "thread") return cells;
    const ranks = this.members.map(() => /** @type {number[]} */ ([]));
    for (const thread of this.threads) ranks[this.places[thread]]?.push(thread);
    const joined = growingCells();
    for (const threads of ranks) {
      const { node, value } = asOne(threads);
      for (let i = 0; i < node.length; i++) {
        joined.node.push(node[i]);
        joined.location.push(threads[0]);
        joined.value.push(value[i]);
      }
    }
    return joined;
  }

  /** @param {Part} part @param {Row} row */
  #gather(part, row) {
    const { paths } = this.measure.recording;
    const { combination } = part;
    const index = this.#indexes.get(part) ?? indexByPath(this.#cellsOf(part), paths);
    const { cells } = index;
    const { self, total } = emptyValues(this.members.length, combination);
    /** @type {(sums: Float64Array, first: number, end: number) => void} */
    const add = (sums, first, end) => {
      for (let at = index.starts[first]; at < index.starts[end]; at++) {
        const place = this.places[cells.location[index.order[at]]];
        if (place >= 0) sums[place] = combination.join(sums[place], cells.value[index.order[at]]);
      }
    };
    this.#indexes.set(part, index);
    for (const path of row.paths) add(self, path, path + 1);
    for (const path of outermostOf(paths, row.paths)) add(total, path, paths.end[path]);
    return { self, total };
  }

  /** The rank or location with the largest value, or null if all are equal. @param {Row} row @param {"self" | "total"} extent */
  worst(row, extent) {
    return this.members[this.of(row)[extent].worst] ?? null;
  }

  /** @param {"self" | "total"} extent @returns {import("perfk/ui/tree_table.js").Column<Row>[]} */
  columns(extent) {
    if (this.members.length < 2) return [];
    const { metric, recording } = this.measure;
    const drawWorst = (/** @type {Row} */ row) => {
      const worst = this.worst(row, extent);
      if (worst === null) return "";
      if (this.unit === "rank") return `rank ${worst}`;
      const location = recording.locations[worst];
      const title = `${formatLocation(location)}: ${formatAmount(this.of(row)[extent].max, metric.unit)}`;
      return element("span", { title }, `tid ${location.tid}`);
    };
    return [
      {
        key: "spread",
        title: `${extent === "self" ? "Self" : "Total"} by ${this.unit}`,
        width: "8.8em",
        cell: (row) => drawChart(this.of(row)[extent]),
      },
      .../** @type {const} */ (["min", "mean", "max"]).map((key) => ({
        key,
        title: key[0].toUpperCase() + key.slice(1),
        unit: metric.unit,
        width: "5.6em",
        value: (/** @type {Row} */ row) => this.of(row)[extent][key],
      })),
      {
        key: "worst",
        title: "Worst",
        width: this.unit === "rank" ? "5.8em" : "7.4em",
        value: (row) => this.worst(row, extent),
        cell: drawWorst,
      },
    ];
  }
}
