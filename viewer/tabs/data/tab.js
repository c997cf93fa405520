/** Data structures, and what touches the chosen one. Its options are `variable` and `level`. */
import {
  curveLegend,
  drawCurves,
  evictionBars,
  missBars,
  reuseBars,
} from "perfk/tabs/data/plots.js";
import { sumCells } from "perfk/tabs/data/sums.js";
import { card, element, switcher } from "perfk/ui/dom.js";
import { formatPlace } from "perfk/ui/format.js";
import { TimeChart } from "perfk/ui/time_chart.js";
import { TreeTable } from "perfk/ui/tree_table.js";

/**
 * @typedef {import("perfk/core/api.js").Perfk} Perfk
 * @typedef {import("perfk/tabs/data/sums.js").Data} Data
 * @typedef {import("perfk/tabs/data/sums.js").Sum} Sum
 * @typedef {import("perfk/tabs/data/sums.js").Level} Level
 * @typedef {import("perfk/ui/tree_table.js").Column<Sum>} Column
 */

/** @param {Data} data */
function exactness({ sampled, metrics }) {
  if (!sampled) return "Every access is counted.";
  const how = metrics.includes("mem_time")
    ? "Accesses are a time-weighted estimate from samples"
    : "Accesses are estimated from the PMU's samples";
  return `${how}; -e mem=trace counts them all.`;
}

/** @param {Data} data */
function explain(data) {
  const { paths, locations, times, cut, leftOut, levels } = data;
  const ignored = [!paths && "call path", !locations && "ranks", !times && "time"].filter(Boolean);
  return [
    exactness(data),
    ignored.length > 0 && `The tables cannot follow the selected ${ignored.join(" or ")}.`,
    levels.length > 0 && "Evictions and reuse are those of the whole page.",
    leftOut > 0 && `The ${leftOut} least used structures are left out.`,
    cut && "The least used lines are left out of the sums.",
    (cut || leftOut > 0) && "perfk report -v data has everything.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** The selected metric, unless that is not known by structure. @param {Perfk} perfk @param {Data} data */
function orderOf({ selection: { metric } }, { metrics }) {
  if (metrics.includes(metric)) return metric;
  return metrics.includes("mem_time") ? "mem_time" : "accesses";
}

/** Keyed as in `perfk report -v data`. @param {Perfk} perfk @param {string} order @param {Level | undefined} level @param {Sum[]} all @returns {Column[]} */
function valueColumns({ recording }, order, level, all) {
  /** @param {string} key @param {string} title @param {boolean} hasShares @returns {Column} */
  const column = (key, title, hasShares, metric = key) => ({
    key,
    title,
    unit: recording.metric(metric)?.unit ?? "count",
    width: hasShares ? "12em" : "6.5em",
    whole: hasShares ? all.reduce((sum, { values }) => sum + values[metric], 0) : 0,
    value: ({ values }) => values[metric] ?? null,
  });
  const misses = level && `${level.name}_misses`;
  return [
    column(order, order, true),
    column("reads", "Reads", false, "mem_reads"),
    column("writes", "Writes", false, "mem_writes"),
    ...(misses && misses !== order ? [column(misses, misses, true)] : []),
  ];
}

/** A member's row has a name, and leaves these empty. @param {Data} data @returns {Column[]} */
function descriptionColumns({ structures, sampled }) {
  /** @param {"kind" | "size" | "lifetime" | "stride"} key @param {string} title @param {string} [unit] @returns {Column} */
  const column = (key, title, unit) => ({
    key,
    title,
    unit,
    width: "5.8em",
    value: ({ name, structure }) => (name ? null : structures[structure][key]),
  });
  return [
    column("kind", "Kind"),
    column("size", "Size", "bytes"),
    column("lifetime", "Lifetime", "seconds"),
    ...(sampled ? [] : [column("stride", "Stride", "bytes")]),
  ];
}

/** @param {Perfk} perfk @param {number} node */
function placeOf({ recording: { nodes, functions, strings } }, node) {
  if (!node) return "(unknown)";
  const place = formatPlace(strings[nodes.file[node]], nodes.line[node]);
  return `${functions[nodes.function[node]].name} ${place}`.trim();
}

/** The chosen line becomes the selected call path, so the others stay listed. @param {Perfk} perfk @param {Data} data @param {TreeTable<Sum>} table @param {number} structure @param {Column[]} columns */
function showLines(perfk, data, table, structure, columns) {
  const { paths } = perfk.recording;
  const { node, structure: owner } = data.columns;
  const all = sumCells(perfk, data, 0, (cell) =>
    owner[cell] === structure ? placeOf(perfk, node[cell]) : null,
  );
  const pathOf = (/** @type {Sum} */ line) => paths.ofNode[line.node];
  const inPath = all.filter((line) => pathOf(line) === perfk.selection.path);
  if (!inPath.some(({ id }) => id === table.selected)) table.selected = inPath[0]?.id ?? null;
  /** @type {Column} */
  const stride = {
    key: "stride",
    title: "Stride",
    unit: "bytes",
    width: "5.8em",
    value: (line) => line.stride,
  };
  table.show({
    columns: [
      {
        key: "line",
        title: "Function and line",
        width: "minmax(9em, 1fr)",
        value: ({ name }) => name,
      },
      ...columns,
      ...(data.sampled ? [] : [stride]),
    ],
    rows: all,
    id: ({ id }) => id,
    sort: columns[0].key,
    onSelect: (line) => perfk.select({ path: pathOf(line) }),
    onMenu: (event, line) => perfk.showActions(event, { path: pathOf(line) }),
  });
}

/** @param {Perfk} perfk @param {Data} data @param {Level} level @param {Sum} sum */
function cachePane(perfk, data, level, { structure, values }) {
  const choose = (/** @type {string} */ name) => perfk.select({ options: { level: name } });
  return [
    element(
      "h2",
      { title: level.geometry },
      "Misses in",
      switcher(
        data.levels.map(({ name }) => [name, name]),
        level.name,
        choose,
      ),
    ),
    missBars(level.name, values),
    element("h2", {}, "Its lines are evicted by"),
    evictionBars(data, level, structure),
    element("h2", {}, "Accesses that reuse a line within"),
    reuseBars(data.structures[structure]),
  ];
}

/** @param {Perfk} perfk @param {Data} data @param {TreeTable<Sum>} table @param {Level | undefined} level */
function showStructures(perfk, data, table, level) {
  const { path, options } = perfk.selection;
  const { strings } = perfk.recording;
  const order = orderOf(perfk, data);
  const rows = sumCells(perfk, data, path, () => "").sort(
    (a, b) => b.values[order] - a.values[order],
  );
  const members = sumCells(perfk, data, path, (cell) => strings[data.columns.member[cell]] || null);
  const namesakes = rows.filter(
    ({ structure }) => data.structures[structure].name === options.variable,
  );
  const chosen = namesakes.find(({ id }) => id === table.selected) ?? namesakes[0] ?? rows[0];
  const columns = valueColumns(perfk, order, level, rows);
  const owners = new Set(members.map(({ structure }) => structure));
  if (!members.some(({ id, structure }) => id === table.selected && structure === chosen.structure))
    table.selected = chosen?.id ?? null;
  table.show({
    columns: [
      {
        key: "variable",
        title: "Structure",
        width: "minmax(11em, 1fr)",
        value: ({ name, structure }) => (name ? `.${name}` : data.structures[structure].name),
      },
      ...columns,
      ...descriptionColumns(data),
    ],
    rows,
    id: ({ id }) => id,
    children: ({ name, structure }) =>
      name || !owners.has(structure)
        ? []
        : members.filter((member) => member.structure === structure),
    sort: order,
    onSelect: ({ structure }) =>
      perfk.select({ options: { variable: data.structures[structure].name } }),
  });
  return { chosen, order };
}

/** @param {Perfk} perfk @param {HTMLElement} panel */
async function build(perfk, panel) {
  const { json, columns } = await perfk.recording.sections.get("data");
  /** @type {Data} */
  const data = { ...json, columns };
  /** @type {TreeTable<Sum>[]} */
  const [structures, lines] = [new TreeTable("Data structures"), new TreeTable("Lines")];
  const [name, about] = [element("b", { id: "chosen" }), element("span", { class: "faint" })];
  const caches = element("section", { class: "card", id: "caches", hidden: !data.levels.length });
  const details = element(
    "div",
    { class: "details" },
    card(["Lines that touch", name, about], lines.element),
    caches,
  );
  const chart = new TimeChart(perfk, "Memory over time");
  const curves = curveLegend(data);
  structures.element.id = "structures";
  lines.element.id = "touching";
  panel.append(
    card("Data structures", structures.element, element("p", { class: "faint" }, explain(data))),
    details,
  );
  if (curves) panel.append(card(["Memory of each process", curves], chart.element));

  return () => {
    const { options, metric } = perfk.selection;
    const level =
      data.levels.find(({ name }) => name === options.level) ??
      data.levels.find(({ name }) => metric.startsWith(`${name}_`)) ??
      data.levels[0];
    const { chosen, order } = showStructures(perfk, data, structures, level);
    details.hidden = !chosen;
    if (curves) drawCurves(perfk, chart, data);
    if (!chosen) return;
    const structure = data.structures[chosen.structure];
    const whole = sumCells(perfk, data, 0, () => "");
    name.textContent = structure.name;
    about.textContent = [
      structure.type,
      !structure.name.includes(structure.origin) &&
        `${structure.kind === "global" ? "defined at" : "from"} ${structure.origin}`,
    ]
      .filter(Boolean)
      .join(", ");
    showLines(perfk, data, lines, chosen.structure, valueColumns(perfk, order, level, whole));
    if (level) caches.replaceChildren(...cachePane(perfk, data, level, chosen));
  };
}

/** @param {Perfk} perfk */
export default function (perfk) {
  perfk.addTab({
    id: "data",
    title: "Data",
    order: 75,
    missing: () =>
      perfk.recording.sections.has("data")
        ? null
        : "No data accesses were recorded. perfk record -e mem fills this tab, and -e mem=trace adds caches.",
    mount(panel) {
      const built = build(perfk, panel);
      return async () => (await built)();
    },
  });
}
