/** One metric over the chosen ranks and time, summed in the ways that tabs ask for. */

/**
 * @typedef {import("perfk/core/cells.js").Cells} Cells
 * @typedef {import("perfk/core/recording.js").Metric} Metric
 * @typedef {import("perfk/core/recording.js").Recording} Recording
 * @typedef {{self: Float64Array, total: Float64Array}} Values
 *
 * How a metric's values join. Start from `none`.
 * @typedef {{none: number, join: (a: number, b: number) => number}} Combination
 *
 * A metric that the shown one is made from. If it has its own way to join locations, `asOne` gives
 * cells that hold these as one, by default all chosen ones.
 * @typedef {{cells: Cells, combination: Combination, asOne?: (locations?: number[]) => Cells}} Part
 *
 * Gets each part's self and total value.
 * @typedef {(selves: number[], totals: number[], inclusive: boolean) => number} Formula
 */

/** @type {Combination} */
const SUM = { none: 0, join: (a, b) => a + b };

/** @type {Record<string, Combination>} */
const EXTREMES = {
  minimum: { none: NaN, join: (a, b) => (Number.isNaN(a) || b < a ? b : a) },
  maximum: { none: NaN, join: (a, b) => (Number.isNaN(a) || b > a ? b : a) },
};

/** @param {Metric} metric */
export function combinationOf(metric) {
  return EXTREMES[metric.type] ?? SUM;
}

/** Cells that may be joined whatever their location. @param {Part} part */
export function joinableCells(part) {
  return part.asOne?.() ?? part.cells;
}

/** @param {number} count @param {Combination} combination @returns {Values} */
export function emptyValues(count, { none }) {
  return { self: new Float64Array(count).fill(none), total: new Float64Array(count).fill(none) };
}

export class Measure {
  /** @type {Values | undefined} */
  #byPath;
  /** @type {Map<Part, Values>} */
  #partsByPath = new Map();

  /**
   * @param {Recording} recording
   * @param {Metric} metric
   * @param {Part[]} parts
   * @param {Formula | null} formula null for the values of the only part
   * @param {boolean} ignoresTime a range is chosen, but the metric has no times
   */
  constructor(recording, metric, parts, formula, ignoresTime) {
    this.recording = recording;
    this.metric = metric;
    this.parts = parts;
    this.formula = formula;
    this.ignoresTime = ignoresTime;
    /** Whether values add up, so that shares and bars mean something. */
    this.additive = !formula && parts[0].combination === SUM && !parts[0].asOne;
  }

  /**
   * Any table: `gather` sums one part into rows, and the formula then runs on each row.
   * @param {(part: Part) => Values} gather
   * @returns {Values}
   */
  reduce(gather) {
    const sums = this.parts.map(gather);
    const formula = this.formula;
    if (!formula) return sums[0];
    const values = emptyValues(sums[0].self.length, SUM);
    for (let row = 0; row < values.self.length; row++) {
      const selves = sums.map((part) => part.self[row]);
      const totals = sums.map((part) => part.total[row]);
      values.self[row] = formula(selves, totals, false);
      values.total[row] = formula(selves, totals, true);
    }
    return values;
  }

  /** One part by path, for `reduce`. @param {Part} part */
  partByPath(part) {
    const known = this.#partsByPath.get(part);
    if (known) return known;
    const [cells, combination] = [joinableCells(part), part.combination];
    const { count, ofNode, parent } = this.recording.paths;
    const { self, total } = emptyValues(count, combination);
    for (let i = 0; i < cells.node.length; i++) {
      const path = ofNode[cells.node[i]];
      self[path] = combination.join(self[path], cells.value[i]);
    }
    total.set(self);
    for (let path = count - 1; path > 0; path--)
      total[parent[path]] = combination.join(total[parent[path]], total[path]);
    this.#partsByPath.set(part, { self, total });
    return { self, total };
  }

  byPath() {
    return (this.#byPath ??= this.reduce((part) => this.partByPath(part)));
  }

  /** The value of the whole selection. */
  get whole() {
    return this.byPath().total[0];
  }

  /** Recursion counts once. */
  byFunction() {
    const { paths, functions } = this.recording;
    return this.reduce((part) => {
      const { join } = part.combination;
      const byPath = this.partByPath(part);
      const { self, total } = emptyValues(functions.length, part.combination);
      for (let path = 1; path < paths.count; path++) {
        const row = paths.function[path];
        self[row] = join(self[row], byPath.self[path]);
        if (!paths.recursive[path]) total[row] = join(total[row], byPath.total[path]);
      }
      return { self, total };
    });
  }

  /**
   * A path's values for each location, or for each group of them.
   * @param {number} path
   * @param {ArrayLike<number>} [groups] each location's row, or -1 to leave it out
   * @param {number} [count] of the groups
   */
  byLocation(path, groups, count = this.recording.locations.length) {
    const { paths } = this.recording;
    return this.reduce(({ cells, combination }) => {
      const { self, total } = emptyValues(count, combination);
      for (let i = 0; i < cells.node.length; i++) {
        const own = paths.ofNode[cells.node[i]];
        const row = groups ? groups[cells.location[i]] : cells.location[i];
        if (row < 0 || !paths.holds(path, own)) continue;
        total[row] = combination.join(total[row], cells.value[i]);
        if (own === path) self[row] = combination.join(self[row], cells.value[i]);
      }
      return { self, total };
    });
  }
}
