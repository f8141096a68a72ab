// Draws the report from the JSON in #data. Names enter the page only as text nodes.
"use strict";

/** @typedef {{location: number, component: number, patch: boolean}} Place */
/** @typedef {{path: string, width: number, before: ?Place, after: ?Place, fate: string, text: string}} Lane */
/** @typedef {{name: string, type: string, lanes: Lane[]}} Varying */
/** @typedef {{varying: Varying, lane: Lane, hue: number, nodes: HTMLElement[]}} Entry */

const report = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");
const ROWS_AT_ONCE = 500;
const STAGES = {
  vert: "vertex", tesc: "tessellation control", tese: "tessellation evaluation", geom: "geometry", frag: "fragment",
};

/** @param {string} selector A tag and its classes, as in `div.cell`. @returns {HTMLElement} */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat()) node.append(child);
  return node;
}

/** @param {string} key */
const stageName = (key) => STAGES[key] ?? key;
/** @param {number} value */
const number = (value) => value.toLocaleString("en");
/** @param {number} value @param {string} noun */
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
/** @param {{slots: number, components: number}} size */
const sizeText = (size) => `${count(size.slots, "slot")}, ${count(size.components, "component")}`;
/** @param {Place} place */
const slotName = (place) => `${place.patch ? "patch " : ""}${place.location}`;
/** @param {?Place} place @param {number} width */
const placeText = (place, width) =>
  place ? `${slotName(place)}.${"xyzw".slice(place.component, place.component + width)}` : "–";
/** @param {string} hash @param {string} text */
const link = (hash, text) => Object.assign(element("a", text), { href: hash });

/** @param {string} selector @param {string[]} headings @param {HTMLElement[]} rows */
function table(selector, headings, rows) {
  const head = element("thead", element("tr", headings.map((heading) => element("th", heading))));
  return element("div.scroll", element(selector, head, element("tbody", rows)));
}

/** A module with several stages counts once. @param {object} pipeline @param {"before" | "after"} when */
function amounts(pipeline, when) {
  const modules = new Map(pipeline.stages.map((stage) => [stage.module, stage[`instructions_${when}`]]));
  return { ...pipeline[when], instructions: [...modules.values()].reduce((a, b) => a + b, 0) };
}

/** What `--mediump` may cost a varying. @param {object} varying */
function errorNote({ name, lanes }) {
  const bounds = lanes.flatMap((lane) => lane.error_bound ?? []);
  if (!bounds.length) return [];
  const most = bounds.every((bound) => bound.absolute !== null)
    ? Math.max(...bounds.map((bound) => bound.absolute)).toExponential(1)
    : `${(100 * bounds[0].relative).toFixed(1)}% of its largest value`;
  return element("p.note", `${name} is mediump now, and off by at most ${most}.`);
}

/** @param {object} before @param {object} after */
function figures(before, after) {
  return element("div.figures", ["Slots", "Components", "Bytes", "Instructions"].map((label) => {
    const [old, now] = [before, after].map((side) => side[label.toLowerCase()]);
    const percent = old ? Math.round((100 * Math.abs(now - old)) / old) : 0;
    const change = percent ? element(now < old ? "span.good" : "span.bad", `${now < old ? "−" : "+"}${percent}%`) : "";
    return element("div", element("h3", label), element("strong", `${number(old)} → ${number(now)}`), change);
  }));
}

/** @param {HTMLElement} node @param {number} hue */
function paint(node, hue) {
  node.classList.add("painted");
  node.style.setProperty("--hue", hue);
  return node;
}

/** Lights the node, and all that show the same lanes, under the pointer. @param {HTMLElement} node @param {Entry[]} entries */
function connect(node, entries) {
  const light = (on) => entries.forEach((entry) => entry.nodes.forEach((other) => other.classList.toggle("lit", on)));
  entries.forEach((entry) => entry.nodes.push(node));
  node.addEventListener("mouseenter", () => light(true));
  node.addEventListener("mouseleave", () => light(false));
  return node;
}

/** @param {Lane} lane */
const crosses = (lane) => lane.fate === "kept" || lane.fate === "pinned";

/** @param {Entry[]} entries The lanes in one component: a value and its duplicates. */
function cell(entries) {
  if (!entries.length) return element("div.cell.empty");
  const { varying, lane, hue } = entries.find((entry) => crosses(entry.lane)) ?? entries[0];
  const node = element(crosses(lane) ? "div.cell" : "div.cell.removed", element("span", varying.name), element("span", lane.path));
  node.title = entries.map((entry) => `${entry.varying.name}${entry.lane.path}: ${entry.lane.text}`).join("\n");
  return connect(paint(node, hue), entries);
}

/** @param {object} boundary @param {Entry[]} entries @param {"before" | "after"} when */
function grid(boundary, entries, when) {
  const slots = new Map();
  for (const entry of entries.filter(({ lane }) => lane[when])) {
    const place = entry.lane[when];
    if (!slots.has(slotName(place))) slots.set(slotName(place), { place, components: [[], [], [], []] });
    const components = slots.get(slotName(place)).components.slice(place.component, place.component + entry.lane.width);
    components.forEach((component) => component.push(entry));
  }
  const cells = [...slots.values()]
    .sort((a, b) => a.place.patch - b.place.patch || a.place.location - b.place.location)
    .flatMap(({ place, components }) => [element("div.faint", slotName(place)), ...components.map(cell)]);
  const letters = ["", ..."xyzw"].map((letter) => element("div.faint", letter));
  const heading = element("h3", `${when === "before" ? "Before" : "After"}: ${sizeText(boundary[when])}`);
  return element(`div.${when}`, heading, cells.length ? element("div.grid", letters, cells) : element("p.faint", "Nothing crosses."));
}

/** One row for each run of a varying's lanes that share their fate. @param {Entry[]} entries */
function laneRows(entries) {
  const runs = [];
  for (const entry of entries) {
    const last = runs.at(-1)?.at(-1);
    if (last?.varying === entry.varying && last.lane.text === entry.lane.text) runs.at(-1).push(entry);
    else runs.push([entry]);
  }
  // Joins `a.x` and `a.y` into `a.xy`.
  const swizzle = (names) => names.reduce((joined, name) => {
    const [[, vector, letters], [, previous]] = [name, joined.at(-1) ?? ""].map((text) => /^(.*)\.([xyzw]+)$/s.exec(text) ?? []);
    if (vector !== undefined && vector === previous) joined[joined.length - 1] += letters;
    else if (name !== joined.at(-1)) joined.push(name);
    return joined;
  }, []).join(", ");
  return runs.map((run) => {
    const [{ varying, lane, hue }] = run;
    const part = run.length === varying.lanes.length ? "" : swizzle(run.map((entry) => entry.lane.path));
    const places = (when) => element("code", swizzle(run.map((entry) => placeText(entry.lane[when], entry.lane.width))));
    const name = [paint(element("span.swatch"), hue), element("code", varying.name + part)];
    const cells = [name, element("code", varying.type), places("before"), places("after"), lane.text];
    return connect(element("tr", cells.map((content) => element("td", content))), run);
  });
}

/** @param {object} boundary */
function boundaryView(boundary) {
  // Steps of the golden angle keep neighbours far apart in hue.
  const entries = boundary.varyings.flatMap((varying, index) =>
    varying.lanes.map((lane) => ({ varying, lane, hue: (250 + index * 137.5) % 360, nodes: [] })));
  const variables = boundary.variables.map(({ place, qualifiers, type, name }) =>
    element("tr", [placeText(place, 1), `${qualifiers} ${type}`.trim(), name].map((text) => element("td", element("code", text)))));
  return element("section",
    element("h2", `From ${stageName(boundary.producer)} to ${boundary.consumer ? stageName(boundary.consumer) : "no"} stage`),
    element("div.grids", grid(boundary, entries, "before"), grid(boundary, entries, "after")),
    entries.length ? table("table.lanes", ["Varying", "Type", "Was at", "Now at", "What happened"], laneRows(entries)) : "",
    variables.length ? table("table.variables", ["Starts at", "Type", "New variable"], variables) : "");
}

/** @param {string} label @param {string[]} flags */
const optionsView = (label, flags) =>
  element("p.options", `${label}: `, flags.length ? element("code", flags.join(" ")) : "the defaults");

/** The bindings and attributes that a stage has stopped using. @param {object} stage */
function fallenOutOfUse(stage) {
  const named = (place, name) => (name ? `${place} (${name})` : place);
  return [
    ...stage.unused_bindings.map(({ set, binding, name }) => named(`set ${set}, binding ${binding}`, name)),
    ...stage.unused_attributes.map(({ location, name }) => named(`attribute ${location}`, name)),
  ].join("; ") || "–";
}

/** @param {object} pipeline */
function pipelineView(pipeline) {
  const title = element("h1", pipeline.name);
  if (pipeline.status === "left-alone") return [title, element("p.note", `Left alone: ${pipeline.reason}.`)];
  if (pipeline.status === "copied") return [title, element("p.note", `Copied unchanged: ${pipeline.copied}.`)];
  if (pipeline.status !== "linked") return [title, element("pre.bad", pipeline.error)];
  const notes = pipeline.warnings.concat(pipeline.new_resource_uses.map((use) => {
    const place = use.kind === "binding"
      ? `set ${use.set}, binding ${use.binding}`
      : `the push constants at offset ${use.offset}, size ${use.size}`;
    return `Add the ${stageName(use.stage)} stage flag to ${place}${use.name && ` (${use.name})`}.`;
  }));
  const saving = pipeline.saving_if_resources_move;
  if (saving?.slots || saving?.components) notes.push(`--move-resources would save another ${sizeText(saving)}.`);
  const stages = pipeline.stages.map((stage) => element("tr", [
    stageName(stage.stage), stage.entry, `${number(stage.instructions_before)} → ${number(stage.instructions_after)}`,
    fallenOutOfUse(stage), stage.output ?? "the driver",
  ].map((text) => element("td", text))));
  return [
    title,
    figures(amounts(pipeline, "before"), amounts(pipeline, "after")),
    optionsView("Options", pipeline.options),
    ...notes.map((note) => element("p.note", note)),
    ...pipeline.boundaries.map(boundaryView),
    ...pipeline.boundaries.flatMap((boundary) => boundary.varyings.flatMap(errorNote)),
    element("h2", "Stages"),
    table("table.stages", ["Stage", "Entry point", "Instructions", "No longer uses", "Written to"], stages),
  ];
}

/** The options that all linked pipelines have, and the boundary with the most slots, which is what a device limits. */
function batchFacts() {
  const linked = report.pipelines.filter((pipeline) => pipeline.status === "linked");
  if (!linked.length) return [];
  const common = linked[0].options.filter((flag) => linked.every((pipeline) => pipeline.options.includes(flag)));
  const others = linked.filter((pipeline) => pipeline.options.length > common.length).length;
  const options = optionsView("Options of all pipelines", common);
  if (others) options.append(`; more in ${count(others, "pipeline")}`);
  const [old, now] = ["before", "after"].map((when) => {
    const slots = (pipeline) => Math.max(0, ...pipeline.boundaries.map((boundary) => boundary[when].slots));
    const widest = linked.reduce((most, pipeline) => (slots(pipeline) > slots(most) ? pipeline : most));
    return [count(slots(widest), "slot"), " in ", link(`#${report.pipelines.indexOf(widest) + 1}`, widest.name)];
  });
  return [options, element("p.widest", "Widest boundary: ", now, "; before linking, ", old)];
}

/** It is built once, so that its order and filter outlast a visit to a pipeline. */
function overview() {
  const headings = [
    "Pipeline", "Slots before", "Slots after", "Slots saved", "Components before", "Components after", "Components saved",
    "Instructions before", "Instructions after",
  ];
  const rows = report.pipelines.map((pipeline, index) => {
    if (pipeline.status !== "linked") return { index, values: [pipeline.name] };
    const [old, now] = [amounts(pipeline, "before"), amounts(pipeline, "after")];
    const sizes = ["slots", "components"].flatMap((key) => [old[key], now[key], old[key] - now[key]]);
    return { index, values: [pipeline.name, ...sizes, old.instructions, now.instructions] };
  });
  const list = table("table.pipelines", headings.map((heading) => element("button", heading)), []);
  const filter = Object.assign(element("input"), { type: "search", placeholder: "Filter by name", ariaLabel: "Filter by name" });
  const more = element("button.more", "Show more");
  let shown = ROWS_AT_ONCE;

  const rowView = ({ index, values: [name, ...numbers] }) => element("tr", element("td", link(`#${index + 1}`, name)),
    numbers.length
      ? numbers.map((value) => element("td", number(value)))
      : Object.assign(element("td.bad", report.pipelines[index].status.replace("-", " ")), { colSpan: headings.length - 1 }));
  const fill = () => {
    const matching = rows.filter((row) => row.values[0].toLowerCase().includes(filter.value.toLowerCase()));
    list.querySelector("tbody").replaceWith(element("tbody", matching.slice(0, shown).map(rowView)));
    more.hidden = matching.length <= shown;
  };
  const collator = new Intl.Collator("en", { numeric: true });
  list.querySelectorAll("th").forEach((heading, column, all) => heading.addEventListener("click", () => {
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : column === 0;
    all.forEach((other) => other.removeAttribute("aria-sort"));
    heading.ariaSort = ascending ? "ascending" : "descending";
    const compare = column === 0 ? collator.compare : (a = 0, b = 0) => a - b;
    // Failed pipelines have no numbers, and stay on top.
    rows.sort((a, b) => a.values.length - b.values.length || (ascending ? 1 : -1) * compare(a.values[column], b.values[column]));
    fill();
  }));
  filter.addEventListener("input", fill);
  more.addEventListener("click", () => {
    shown += ROWS_AT_ONCE;
    fill();
  });
  rows.sort((a, b) => a.values.length - b.values.length);
  fill();

  const { linked, failed, copied, left_alone: leftAlone, before, after } = report.totals;
  const title = element("h1", `${count(linked, "pipeline")} linked`, failed ? element("span.bad", `, ${number(failed)} failed`) : "",
    copied ? `, ${number(copied)} copied unchanged` : "", leftAlone ? `, ${number(leftAlone)} left alone` : "");
  return [title, figures(before, after), ...batchFacts(), filter, list, more];
}

const overviewNodes = report.pipelines.length === 1 ? null : overview();

function show() {
  const pipeline = report.pipelines[overviewNodes ? Number(location.hash.slice(1)) - 1 : 0];
  const back = overviewNodes ? element("nav", link("#", "← All pipelines")) : "";
  main.replaceChildren(...(pipeline ? [back, ...pipelineView(pipeline)] : overviewNodes));
  document.title = `${pipeline ? `${pipeline.name} · ` : ""}stagelink report`;
  if (pipeline) scrollTo(0, 0);
}

addEventListener("hashchange", show);
show();
