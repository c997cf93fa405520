/** The `perfk` object that built-in tabs and plugins get. docs/viewer.md describes it. */
import { fromHash, toHash } from "perfk/core/selection.js";
import { element } from "perfk/ui/dom.js";
import { formatAmount } from "perfk/ui/format.js";
import { showMenu } from "perfk/ui/popups.js";

/**
 * @typedef {import("perfk/core/recording.js").Recording} Recording
 * @typedef {import("perfk/core/selection.js").Selection} Selection
 *
 * @typedef {object} Tab
 * @property {string} id
 * @property {string} title
 * @property {number} [order] the built-in tabs have 10 to 90; by default it comes last
 * @property {() => string | null} [missing] what to record to fill it, if it has no data
 * @property {(panel: HTMLElement) => (() => void | Promise<void>) | void} mount runs once. What it
 *   returns draws the tab, and runs after each change while the tab is shown, never twice at once.
 *
 * What was clicked on: any of a call path, a function, ranks and a range of time.
 * @typedef {{path?: number, function?: number, ranks?: number[], time?: [number, number]}} Target
 * @typedef {{title: string, applies?: (target: Target) => boolean, run: (target: Target) => void}} Action
 * @typedef {"selection" | "theme" | "metrics" | "tabs"} EventName
 */

export class Perfk {
  /** @type {Tab[]} */
  tabs = [];
  /** @type {Action[]} */
  #actions = [];
  #events = new EventTarget();
  #lastStep = { what: "", when: 0 };
  element = element;
  formatAmount = formatAmount;

  /** @param {Recording[]} recordings */
  constructor(recordings) {
    this.recordings = recordings;
    this.recording = recordings[0];
    this.selection = fromHash(location.hash, this.recording);
    addEventListener("hashchange", () => {
      this.selection = fromHash(location.hash, this.recording);
      this.#lastStep.what = "";
      this.emit("selection");
    });
  }

  /**
   * Changes the selection. Options are merged, and an empty one is dropped.
   * @param {Partial<Selection>} changes
   */
  select(changes) {
    const options = { ...this.selection.options, ...changes.options };
    const before = toHash(this.selection);
    this.selection = { ...this.selection, ...changes, options };
    const hash = toHash(this.selection);
    if (hash === before) return;
    // A drag or a held key makes one step of the history.
    const step = JSON.stringify([Object.keys(changes), Object.keys(changes.options ?? {})]);
    const continues =
      step === this.#lastStep.what &&
      performance.now() - this.#lastStep.when < 500 &&
      !("tab" in changes);
    this.#lastStep = { what: step, when: performance.now() };
    history[continues ? "replaceState" : "pushState"](null, "", hash);
    this.emit("selection");
  }

  /** A metric, by default the selected one, over the selected ranks and time. @param {string} [name] */
  measure(name = this.selection.metric) {
    return this.recording.measure(name, this.selection);
  }

  /** @param {EventName} name @param {() => void} listener */
  on(name, listener) {
    this.#events.addEventListener(name, () => listener());
  }

  /** @param {EventName} name */
  emit(name) {
    this.#events.dispatchEvent(new Event(name));
  }

  /** @param {Tab} tab */
  addTab(tab) {
    if (!tab.id || !tab.title || typeof tab.mount !== "function")
      throw new Error("a tab needs an id, a title and a function mount");
    if (this.tabs.some(({ id }) => id === tab.id))
      throw new Error(`there is a tab ${tab.id} already`);
    this.tabs.push(tab);
    this.tabs.sort((a, b) => (a.order ?? 100) - (b.order ?? 100));
    this.emit("tabs");
  }

  /** @param {Action} action */
  addAction(action) {
    this.#actions.push(action);
  }

  /** Opens the menu of actions, for a `contextmenu` event. @param {MouseEvent} event @param {Target} target */
  showActions(event, target) {
    const actions = this.#actions.filter(({ applies }) => {
      try {
        return applies?.(target) ?? true;
      } catch (error) {
        console.warn(error);
        return false;
      }
    });
    if (!actions.length) return;
    event.preventDefault();
    showMenu(
      event,
      actions.map(({ title, run }) => ({ title, run: () => run(target) })),
    );
  }
}
