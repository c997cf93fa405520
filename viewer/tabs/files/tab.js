/** The I/O table, and plots of the chosen file. Its options are `file`, `channels` and `accessColor`. */
import { fileColumns, totalFiles } from "perfk/tabs/files/accesses.js";
import {
  READ_COLOR,
  WRITE_COLOR,
  activeRange,
  drawBandwidth,
  drawOffsets,
  sizeBars,
} from "perfk/tabs/files/plots.js";
import { PALETTE } from "perfk/ui/colors.js";
import { card, element, legend, switcher } from "perfk/ui/dom.js";
import { formatAmount } from "perfk/ui/format.js";
import { TimeChart } from "perfk/ui/time_chart.js";
import { TreeTable } from "perfk/ui/tree_table.js";

/**
 * @typedef {import("perfk/core/api.js").Perfk} Perfk
 * @typedef {import("perfk/tabs/files/accesses.js").Accesses} Accesses
 * @typedef {import("perfk/tabs/files/accesses.js").Totals} Totals
 */

/** @param {import("perfk/tabs/files/accesses.js").Detail} detail */
function explain({ trace, bins, paths, locations }) {
  const ignored = [!paths && "call path", !locations && "ranks", bins === 1 && "time"].filter(
    Boolean,
  );
  return [
    "I/O through mmap, io_uring and Linux AIO is not seen.",
    !trace && "Without --trace, calls are placed only to a quarter of a second.",
    bins > 0 &&
      `Too many calls for one page: they are summed over each 1/${bins} of the run, and a mark covers all offsets ` +
        "of its sum. perfk view FILE --time A:B --rank LIST shows a part in full.",
    ignored.length > 0 && `This tab cannot follow the selected ${ignored.join(" or ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {Perfk} perfk @param {Accesses} accesses @param {Totals} file */
function coloring({ recording, selection }, { columns }, file) {
  const byRank = selection.options.accessColor === "rank" && file.ranks.size > 0;
  const ranks = [...file.ranks].sort((a, b) => a - b);
  const colors = new Map(ranks.map((rank, i) => [rank, PALETTE[i % PALETTE.length]]));
  /** @param {number} row */
  const colorOf = (row) =>
    byRank
      ? (colors.get(recording.locations[columns.location[row]].rank) ?? "gray")
      : columns.writes[row]
        ? WRITE_COLOR
        : READ_COLOR;
  /** @type {[string, string][]} */
  const keys = [...colors].slice(0, PALETTE.length).map(([rank, color]) => [color, `rank ${rank}`]);
  if (ranks.length > PALETTE.length) keys.push(["none", "and so on in turn"]);
  return { byRank, colorOf, keys };
}

/** @param {Perfk} perfk @param {Accesses} accesses */
function plotCards(perfk, accesses) {
  const offsets = new TimeChart(perfk, "Offsets over time");
  const bandwidth = new TimeChart(perfk, "Bandwidth over time");
  const [title, controls] = [
    element("b", { id: "plotted" }),
    element("span", { class: "controls" }),
  ];
  const sizes = element("ul", { id: "sizes" });
  const directions = () =>
    legend([
      [READ_COLOR, "read"],
      [WRITE_COLOR, "write"],
    ]);
  const cards = element(
    "div",
    { class: "plots" },
    card(
      ["Offsets in", title, controls],
      offsets.element,
      element("h2", {}, "Bandwidth", directions()),
      bandwidth.element,
    ),
    card("Transfers by size", sizes),
  );
  /** @param {Totals | undefined} file */
  const draw = (file) => {
    cards.hidden = !file?.rows.length;
    if (!file?.rows.length) return;
    const { byRank, colorOf, keys } = coloring(perfk, accesses, file);
    const range = perfk.selection.time ?? activeRange(accesses, file.rows);
    const choose = (/** @type {string} */ accessColor) =>
      perfk.select({ options: { accessColor } });
    title.textContent = file.path;
    controls.replaceChildren(
      file.ranks.size
        ? switcher(
            [
              ["", "By direction"],
              ["rank", "By rank"],
            ],
            byRank ? "rank" : "",
            choose,
          )
        : "",
      byRank ? legend(keys) : directions(),
    );
    sizes.replaceChildren(...sizeBars(accesses, file.rows));
    drawOffsets(offsets, range, accesses, file.rows, perfk.recording.locations, colorOf);
    drawBandwidth(bandwidth, range, accesses, file.rows);
  };
  return { cards, draw };
}

/** @param {Perfk} perfk @param {HTMLElement} panel */
async function build(perfk, panel) {
  const { json, columns } = await perfk.recording.sections.get("files");
  /** @type {Accesses} */
  const accesses = { ...json, columns };
  /** @type {TreeTable<Totals>} */
  const table = new TreeTable("Files");
  const plots = plotCards(perfk, accesses);
  const controls = element("span", { class: "controls" });
  const filter = element("input", {
    type: "search",
    placeholder: "Part of a path",
    "aria-label": "Filter paths",
    oninput: () => draw(),
  });
  const moved = (/** @type {Totals} */ { sums }) => sums.readBytes + sums.writeBytes;

  function draw() {
    const { options } = perfk.selection;
    const rows = totalFiles(perfk, accesses).filter(
      ({ stored, path }) =>
        stored === !options.channels && path.toLowerCase().includes(filter.value.toLowerCase()),
    );
    const whole = rows.reduce((sum, { sums }) => sum + sums.seconds, 0);
    const file =
      rows.find(({ path }) => path === options.file) ??
      [...rows].sort((a, b) => moved(b) - moved(a))[0];
    controls.replaceChildren(
      switcher(
        [
          ["", "Files"],
          ["1", "Pipes, sockets, devices, /proc and /sys"],
        ],
        options.channels ? "1" : "",
        (channels) => perfk.select({ options: { channels } }),
      ),
      element(
        "span",
        { class: "faint" },
        `${formatAmount(whole, "seconds")} on ${rows.length} path${rows.length === 1 ? "" : "s"} in the selection`,
      ),
    );
    table.selected = file?.index ?? null;
    table.show({
      columns: fileColumns(whole).filter(
        ({ key }) => key !== "ranks" || perfk.recording.ranks.length,
      ),
      rows,
      id: ({ index }) => index,
      sort: "seconds",
      onSelect: ({ path }) => perfk.select({ options: { file: path } }),
      onMenu: (event, { ranks }) => perfk.showActions(event, { ranks: [...ranks] }),
    });
    plots.draw(file);
  }

  panel.append(
    card(
      ["I/O", filter, controls],
      table.element,
      element("p", { class: "faint" }, explain(accesses.detail)),
    ),
    plots.cards,
  );
  return draw;
}

/** @param {Perfk} perfk */
export default function (perfk) {
  perfk.addTab({
    id: "files",
    title: "Files",
    order: 70,
    missing: () =>
      perfk.recording.sections.has("files")
        ? null
        : "No I/O was recorded. perfk record -e io fills this tab, and --trace adds the offsets.",
    mount(panel) {
      const built = build(perfk, panel);
      return async () => (await built)();
    },
  });
}
