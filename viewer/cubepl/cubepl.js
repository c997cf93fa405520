/** What the formulas of one profile share: global variables, and the limits of docs/metrics.md. */
import { Parser } from "perfk/cubepl/parser.js";
import { Regex } from "perfk/cubepl/regex.js";
import { reservedReader } from "perfk/cubepl/reserved.js";
import { FormulaError, toNumber } from "perfk/cubepl/values.js";

const SOURCE_LIMIT = 1 << 20;
const TOTAL_NESTING_LIMIT = 500;
const ELEMENT_LIMIT = 1 << 24;
const STEP_LIMIT = 200e6;
const STEPS_PER_RESULT = 1000;
const REGEX_LIMIT = 1000;
const PRINT_LIMIT = 1 << 16;

/**
 * @typedef {import("perfk/cubepl/values.js").Datum} Datum
 * @typedef {import("perfk/cubepl/values.js").Position} Position
 * @typedef {import("perfk/cubepl/reserved.js").Profile} Profile
 *
 * A formula's use of a metric. Each modifier is "i", "e" or "*".
 * @typedef {{metric: number, scope: "context" | "fixed" | "call", callTree: string,
 *   systemTree: string, at: Position}} Reference
 *
 * What one evaluation is for; an id is -1 if there is none. `value` gets the ids of metric::call::.
 * @typedef {{metric: number, path: number, region: number, thread: number, arg1: number, arg2: number,
 *   value: (reference: Reference, path: number, thread: number) => number}} Context
 *
 * A formula is compiled to a tree of functions.
 * @typedef {{context: Context, locals: Datum[][]}} Run
 * @typedef {(run: Run) => Datum} Term
 * @typedef {{isGlobal: boolean, elements: Datum[]}} SharedName
 * @typedef {{shared: SharedName, declaredLocal: boolean, slot: number}} Variable
 *
 * `uses` holds its reserved variables, and "varies" if two evaluations may differ.
 * @typedef {{root: Term, at: Position, nesting: number, running: number, references: Reference[],
 *   variables: Map<string, Variable>, uses: Set<string>}} Compiled
 *
 * What a << >> form says of a hidden metric.
 * @typedef {{name: string, text: string, kind: "postderived" | "exclusive" | "inclusive" | "init"}} Hidden
 */

export class Cubepl {
  /** @type {Map<string, SharedName>} */
  names = new Map();
  /** @type {Map<string, string>} */
  properties = new Map();
  printed = "";
  /** @type {Map<string, Regex>} */
  #regexes = new Map();
  /** @type {Map<string, (context: Context) => Datum[]>} */
  #readers = new Map();
  #nesting = 0;
  #elements = 0;
  #seed = 1;

  /**
   * @param {Profile} profile
   * @param {(hidden: Hidden) => void} define must add the metric to the profile, or throw
   */
  constructor(profile, define, stepLimit = STEP_LIMIT) {
    this.profile = profile;
    this.define = define;
    this.stepLimit = this.stepsLeft = stepLimit;
  }

  /**
   * @param {string} text @param {Position} start
   * @param {boolean} [missing] whether x/0 and the like have no value, rather than Cube's stand-ins
   * @returns {Compiled}
   */
  compile(text, start, missing = true) {
    if (text.length > SOURCE_LIMIT)
      throw new FormulaError(start, "this formula is larger than the limit of 1 MiB");
    return new Parser(this, text, start, missing).formula();
  }

  /** @param {Compiled} formula @param {Context} context */
  evaluate(formula, context) {
    if (!this.#nesting)
      this.stepsLeft = Math.min(this.stepsLeft + STEPS_PER_RESULT, this.stepLimit);
    if (this.#nesting + formula.nesting > TOTAL_NESTING_LIMIT) {
      const what = formula.running
        ? "this metric needs its own value, again and again,"
        : "metrics within metrics are nested";
      throw new FormulaError(formula.at, `${what} past the limit of ${TOTAL_NESTING_LIMIT} levels`);
    }
    /** @type {Datum[][]} */
    const locals = [];
    for (let slot = 0; slot < formula.variables.size; slot++) locals.push([]);
    this.#nesting += formula.nesting;
    formula.running++;
    try {
      this.spend(4 + locals.length, formula.at);
      return toNumber(formula.root({ context, locals }), formula.at) + 0;
    } finally {
      formula.running--;
      this.#nesting -= formula.nesting;
      for (const elements of locals) this.#elements -= elements.length;
    }
  }

  /** @param {number} steps @param {Position} at */
  spend(steps, at) {
    if ((this.stepsLeft -= steps) >= 0) return;
    // One formula's fault does not stop the page's others.
    this.stepsLeft = this.stepLimit;
    throw new FormulaError(
      at,
      `stopped at the limit of ${this.stepLimit} steps; does a loop never end?`,
    );
  }

  /** @param {Datum[]} elements @param {number} index @param {Datum} value @param {Position} at */
  store(elements, index, value, at) {
    if (!(index >= 0)) throw new FormulaError(at, `an array has no index ${index}`);
    const added = Math.floor(index) + 1 - elements.length;
    if (added > 0) {
      if (this.#elements + added > ELEMENT_LIMIT)
        throw new FormulaError(
          at,
          `index ${index} takes the arrays past their limit of ${ELEMENT_LIMIT} elements`,
        );
      this.spend(4 * added, at);
      this.#elements += added;
      for (let i = 0; i < added; i++) elements.push("");
    }
    elements[Math.floor(index)] = value;
  }

  /** @param {string} pattern @param {Position} at */
  regex(pattern, at) {
    if (!this.#regexes.has(pattern) && this.#regexes.size === REGEX_LIMIT)
      throw new FormulaError(at, `more than the limit of ${REGEX_LIMIT} regular expressions`);
    try {
      const regex = this.#regexes.get(pattern) ?? new Regex(pattern);
      this.#regexes.set(pattern, regex);
      return regex;
    } catch (error) {
      const cause = error instanceof SyntaxError ? error.message : "it is nested too deeply";
      throw new FormulaError(at, `this is no POSIX extended regular expression: ${cause}`);
    }
  }

  /** @param {string} name */
  reserved(name) {
    const reader = this.#readers.get(name) ?? reservedReader(this.profile, name);
    this.#readers.set(name, reader);
    return reader;
  }

  /** From 0 to 1, the same each time that the page is opened. */
  random() {
    this.#seed = (Math.imul(this.#seed, 1664525) + 1013904223) >>> 0;
    return this.#seed / 2 ** 32;
  }

  /** @param {string} line */
  print(line) {
    if (this.printed.length >= PRINT_LIMIT) return;
    this.printed += `${line}\n`;
    if (this.printed.length >= PRINT_LIMIT) this.printed += "[the rest is not shown]\n";
  }
}
