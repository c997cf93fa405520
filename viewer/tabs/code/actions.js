/** What any tab's context menu offers for code. */
import { foldedObjects, toggleFolded } from "perfk/tabs/code/folding.js";

/** @typedef {import("perfk/core/api.js").Target} Target */

/** @param {import("perfk/core/api.js").Perfk} perfk */
export function addActions(perfk) {
  const { paths, functions } = perfk.recording;
  const functionOf = (/** @type {Target} */ target) =>
    target.function ?? paths.function[target.path ?? 0];
  const objectOf = (/** @type {Target} */ target) => functions[functionOf(target)]?.object;
  const isFolded = (/** @type {Target} */ target) =>
    foldedObjects(perfk).includes(objectOf(target));
  const fold = (/** @type {Target} */ target) =>
    perfk.select({ options: { fold: toggleFolded(perfk, objectOf(target)) } });
  /** @type {(mode: string, path: number, index: number | "") => void} */
  const show = (mode, path, index) =>
    perfk.select({
      tab: "code",
      path,
      options: { mode, function: String(index), search: "", flameZoom: "" },
    });

  perfk.addAction({
    title: "Show in Code",
    applies: (target) => functionOf(target) >= 0,
    run: (target) => show("topdown", target.path ?? 0, target.path ? "" : functionOf(target)),
  });
  perfk.addAction({
    title: "Show callers",
    applies: (target) => functionOf(target) >= 0,
    run: (target) => show("bottomup", 0, functionOf(target)),
  });
  perfk.addAction({
    title: "Fold its library",
    applies: (target) => perfk.selection.tab === "code" && !!objectOf(target) && !isFolded(target),
    run: fold,
  });
  perfk.addAction({
    title: "Unfold its library",
    applies: (target) => perfk.selection.tab === "code" && isFolded(target),
    run: fold,
  });
}
