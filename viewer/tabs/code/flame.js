/** The flame graph of the Code tab. */
import { heatColor, nameColor } from "perfk/ui/colors.js";
import { card, element } from "perfk/ui/dom.js";
import { FlameGraph } from "perfk/ui/flame_graph.js";
import { formatAmount, formatShare } from "perfk/ui/format.js";
import { nameMatcher } from "perfk/ui/symbols.js";

/** @typedef {import("perfk/tabs/code/view.js").CodeView} CodeView */

/** @param {CodeView} view @param {number} value */
function amount({ measure, whole }, value) {
  const text = formatAmount(value, measure.metric.unit) || "no value";
  return whole ? `${text} (${formatShare(value, whole)})` : text;
}

/** By name; or by value, where the widths show another metric. @param {CodeView} view @returns {(path: number) => string} */
function coloring({ measure, sizes, paths }) {
  if (sizes === measure) return (path) => nameColor(paths.name(path));
  const { total } = measure.byPath();
  const most = total.reduce((a, b) => (Number.isFinite(b) && b > a ? b : a), 0);
  // The darkest would hide the names.
  return (path) => heatColor((0.55 * total[path]) / most);
}

/** @param {CodeView} view @param {boolean[]} found by function */
function describeMatches(view, found) {
  const { paths, rows } = view;
  const calls = [...rows.used.keys()].filter(
    (path) => rows.used[path] && found[paths.function[path]],
  );
  const count = new Set(calls.map((path) => paths.function[path])).size;
  if (!count) return "No function matches";
  const total = amount(view, rows.sum([calls]).total[0]);
  return `${count} ${count > 1 ? "functions match" : "function matches"}: ${total}`;
}

export class FlamePane {
  #graph = new FlameGraph("Flame graph");
  #status = element("span", { id: "code-matches", role: "status" });
  #hint = element("span", { class: "faint" });
  #unzoom = element("button", { id: "code-unzoom", onclick: () => this.#zoom(0) }, "Zoom out");
  element = card(["Flame graph", this.#unzoom, this.#status, this.#hint], this.#graph.element);

  /** @param {import("perfk/core/api.js").Perfk} perfk */
  constructor(perfk) {
    this.perfk = perfk;
  }

  /** @param {number} path of the recording */
  #zoom(path) {
    this.perfk.select({ options: { flameZoom: path ? String(path) : "" } });
  }

  /** @param {CodeView} view @param {import("perfk/tabs/code/view.js").Focus} focus */
  draw(view, focus) {
    const { perfk } = this;
    const { paths, measure, sizes, folding } = view;
    const { search, flameZoom: wanted } = perfk.selection.options;
    const matches = nameMatcher(search);
    const found = matches && paths.functions.map(({ name }) => matches(name));
    const zoom = folding.shown[Number(wanted)] ?? 0;
    const { self, total } = measure.byPath();
    this.#unzoom.hidden = !zoom;
    this.#status.textContent = found && describeMatches(view, found);
    this.#hint.textContent =
      sizes === measure
        ? "Double-click to zoom"
        : `Width: ${sizes.metric.name}. Darker: more ${measure.metric.name}.`;
    this.#graph.show({
      tree: paths,
      widths: sizes.byPath().total,
      zoom,
      selected: focus.path,
      color: found ? () => "#f0b840" : coloring(view),
      matches: found && ((path) => found[paths.function[path]]),
      outlined: (path) => focus.everywhere && paths.function[path] === focus.function,
      describe: (path) => [
        path > 0 && measure.recording.functions[paths.function[path]].object,
        `Total: ${amount(view, total[path])}`,
        `Self: ${amount(view, self[path])}`,
      ],
      onSelect: (path) => view.selectPath(perfk, path),
      onZoom: (path) => this.#zoom(folding.original[path]),
      onMenu: (event, path) => perfk.showActions(event, view.target(path)),
    });
  }
}
