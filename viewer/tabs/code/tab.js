/** Code: where the cost is, in a table, a flame graph and the source. */
import { addActions } from "perfk/tabs/code/actions.js";
import { FlamePane } from "perfk/tabs/code/flame.js";
import { LibraryList } from "perfk/tabs/code/libraries.js";
import { hotPath } from "perfk/tabs/code/rows.js";
import { SourcePane } from "perfk/tabs/code/source.js";
import { CodeTable, tableState } from "perfk/tabs/code/table.js";
import { CodeView } from "perfk/tabs/code/view.js";
import { OptionSwitcher, SearchField } from "perfk/ui/controls.js";
import { card, element } from "perfk/ui/dom.js";

/** @typedef {import("perfk/core/api.js").Perfk} Perfk */

/** A call path that another tab selects takes the place of a function chosen before. @param {Perfk} perfk */
function dropOutdatedFunction(perfk) {
  let last = perfk.selection;
  perfk.on("selection", () => {
    const before = last;
    const { path, options } = (last = perfk.selection);
    if (path && path !== before.path && options.function === before.options.function)
      perfk.select({ options: { function: "" } });
  });
}

/** @param {Perfk} perfk @param {HTMLElement} panel */
function mount(perfk, panel) {
  /** @type {CodeView | null} */
  let view = null;
  const table = new CodeTable(perfk);
  const [flame, source] = [new FlamePane(perfk), new SourcePane(perfk)];
  const libraries = new LibraryList(perfk);
  const search = new SearchField(perfk, "code-search");
  const modes = new OptionSwitcher(perfk, "mode", [
    ["topdown", "Top-down"],
    ["bottomup", "Bottom-up"],
    ["flat", "Flat"],
  ]);
  const extents = new OptionSwitcher(perfk, "spread", [
    ["total", "Total"],
    ["self", "Self"],
  ]);
  const spread = element("span", { class: "aside" }, "Spread of ", extents.element);
  const followHotPath = () => {
    if (!view) return;
    const { path: selected, options } = perfk.selection;
    const from = selected || options.function ? view.focus(perfk.selection).path : 0;
    const end = hotPath(view.sizes, from);
    table.forget();
    perfk.select({
      path: view.folding.original[end === from ? hotPath(view.sizes, 0) : end],
      options: { mode: "", function: "", search: "", flameZoom: "" },
    });
  };
  const title = "Follow the costliest calls from the selected row or, if it has none, from the top";
  const hot = element("button", { id: "code-hot", title, onclick: followHotPath }, "Hot path");
  const empty = element("p", { class: "empty" });
  const top = card([modes.element, hot, search.element, libraries.element, spread], table.element);
  top.id = "code-table";
  top.append(empty);
  panel.append(top, flame.element, source.element);

  return async () => {
    view = await CodeView.of(perfk, view);
    const focus = view.focus(perfk.selection);
    const { mode, extent } = tableState(perfk);
    modes.draw(mode);
    extents.draw(extent);
    search.draw();
    spread.hidden = view.spread.members.length < 2;
    empty.hidden = !!view.rows.used[0];
    empty.textContent = `Nothing in this selection has any ${perfk.selection.metric}.`;
    libraries.draw(view);
    table.draw(view, focus);
    flame.draw(view, focus);
    await source.draw(view, focus);
  };
}

/** @param {Perfk} perfk */
export default function (perfk) {
  addActions(perfk);
  dropOutdatedFunction(perfk);
  perfk.addTab({
    id: "code",
    title: "Code",
    order: 20,
    missing: () =>
      perfk.recording.paths.count > 1
        ? null
        : "This recording has no call paths. `perfk record -e cpu` samples them.",
    mount: (panel) => mount(perfk, panel),
  });
}
