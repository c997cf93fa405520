/** The Measure of a metric that has a formula. */
import { atLocations } from "perfk/core/cells.js";
import { Measure, emptyValues } from "perfk/core/measure.js";
import { aggregate } from "perfk/derived/combining.js";
import { Evaluator } from "perfk/derived/evaluator.js";

/**
 * @typedef {import("perfk/core/measure.js").Part} Part
 * @typedef {import("perfk/core/measure.js").Values} Values
 * @typedef {import("perfk/core/recording.js").Metric} Metric
 * @typedef {import("perfk/core/recording.js").Recording} Recording
 * @typedef {import("perfk/derived/evaluator.js").Source} Source
 * @typedef {{path?: number, region?: number, locations?: number[]}} Place
 */

/** A part's `asOne`. @param {Evaluator} evaluator @param {Source} source @param {number[]} chosen @returns {Part["asOne"]} */
function aggregating(evaluator, source, chosen) {
  const { aggregator } = source;
  if (!aggregator) return undefined;
  const join = (/** @type {number[]} */ locations) =>
    aggregate(evaluator, source, aggregator, locations);
  /** @type {Part["cells"] | undefined} */
  let all;
  return (locations) => (locations ? join(locations) : (all ??= join(chosen)));
}

/** It tells the formula which call path, function or locations a row stands for, where it knows. */
class DerivedMeasure extends Measure {
  /** @type {(row: number) => Place} */
  #placeOf = () => ({});
  #evaluator;
  #locations;
  #evaluate;

  /** @param {Evaluator} evaluator @param {number} id @param {Uint8Array | null} chosen */
  constructor(evaluator, id, chosen) {
    const { recording, formulas, allLocations, timeless } = evaluator;
    const formula = /** @type {import("perfk/derived/formulas.js").Formula} */ (formulas.of(id));
    const isPostderived = formula.kind === "postderived";
    const operands = isPostderived ? formula.operands : [id];
    const locations = chosen ? allLocations.filter((location) => chosen[location]) : allLocations;
    // A table needs rows even for a formula that reads no metric.
    const parts = (operands.length ? operands : [...formulas.measured].slice(0, 1))
      .map((operand) => evaluator.source(operand))
      .map((source) => ({
        ...source,
        cells: atLocations(source.cells, chosen),
        asOne: locations.length > 1 ? aggregating(evaluator, source, locations) : undefined,
      }));
    /** @param {number[]} selves @param {number[]} totals @param {boolean} isTotal @param {Place} [place] */
    const evaluate = (selves, totals, isTotal, place) => {
      // For whole threads, self and total are the same.
      const row = { operands, selves: place?.path === 0 && isTotal ? totals : selves, totals };
      const point = { row, path: -1, region: -1, locations, isTotal, ...place };
      const value = evaluator.evaluate(formula, point);
      return Number.isFinite(value) ? value : NaN;
    };
    /** @type {(metric: number) => boolean} */
    const ignoresTime = (metric) =>
      timeless.has(metric) || !!formulas.of(metric)?.operands.some(ignoresTime);
    super(
      recording,
      recording.metrics[id],
      parts,
      isPostderived ? evaluate : null,
      ignoresTime(id),
    );
    this.additive &&= !parts[0].aggregator;
    this.#evaluator = evaluator;
    this.#locations = locations;
    this.#evaluate = evaluate;
  }

  /** @param {(part: Part) => Values} gather */
  reduce(gather) {
    const placeOf = this.#placeOf;
    const sums = this.parts.map(gather);
    if (!this.formula) return sums[0];
    const values = emptyValues(sums[0].self.length, this.parts[0].combination);
    for (let row = 0; row < values.self.length; row++) {
      const selves = sums.map((part) => part.self[row]);
      const totals = sums.map((part) => part.total[row]);
      values.self[row] = this.#evaluate(selves, totals, false, placeOf(row));
      values.total[row] = this.#evaluate(selves, totals, true, placeOf(row));
    }
    return values;
  }

  /** @param {(row: number) => Place} placeOf @param {() => Values} make */
  #at(placeOf, make) {
    this.#placeOf = placeOf;
    try {
      return make();
    } finally {
      this.#placeOf = () => ({});
    }
  }

  byPath() {
    return this.#at(
      (path) => ({ path }),
      () => super.byPath(),
    );
  }

  byFunction() {
    return this.#at(
      (region) => ({ region }),
      () => super.byFunction(),
    );
  }

  /** @param {number} path @param {ArrayLike<number>} [groups] @param {number} [count] */
  byLocation(path, groups, count = this.recording.locations.length) {
    const members = Array.from({ length: count }, () => /** @type {number[]} */ ([]));
    for (const location of this.#locations)
      members[groups ? groups[location] : location]?.push(location);
    /** @param {Source} part */
    const gather = (part) => {
      const plain = new Measure(this.recording, this.metric, [part], null, false);
      const values = plain.byLocation(path, groups, count);
      for (let row = 0; part.aggregator && row < count; row++) {
        if (members[row].length < 2) continue;
        const { self, total } = this.#evaluator.byPath(part, members[row]);
        [values.self[row], values.total[row]] = [self[path], total[path]];
      }
      return values;
    };
    return this.#at(
      (row) => ({ path, locations: members[row] }),
      () => this.reduce(gather),
    );
  }
}

/** Computes one recording's formulas, and keeps what it can while the range of time stays. */
export class Deriver {
  /** @type {Evaluator | null} */
  #evaluator = null;

  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
    recording.derive = (metric, scope) => this.#measure(metric, scope);
  }

  /** What the formulas gave to print(). */
  get printed() {
    return this.#evaluator?.formulas.cubepl.printed ?? "";
  }

  /** For after the recording's metrics changed. */
  forget() {
    this.#evaluator = null;
    this.recording.forgetMeasures();
  }

  /** @param {Metric} metric @param {import("perfk/core/selection.js").Scope} scope */
  async #measure(metric, scope) {
    const { recording } = this;
    const [section, time] = [await recording.sections.get("formulas"), scope.time ?? null];
    const id = recording.metrics.findIndex(({ name }) => name === metric.name);
    if (id < 0) throw new Error(`${recording.path} has no metric ${metric.name}`);
    if (!this.#evaluator || String(this.#evaluator.time) !== String(time))
      this.#evaluator = new Evaluator(recording, section, time);
    const evaluator = this.#evaluator;
    evaluator.formulas.measured.add(recording.metrics.findIndex(({ formula }) => !formula));
    evaluator.formulas.measured.delete(-1);
    await evaluator.prepare(id);
    return new DerivedMeasure(evaluator, id, recording.chosenLocations(scope));
  }
}
