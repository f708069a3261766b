const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("report").textContent);
const sizes = report.sizes;
const mark = sizes && !sizes.rows_are_measured ? " (estimate)" : "";
const number = (value) => value.toLocaleString("en-US");
const bytes = (size) => size >= 1e6 ? `${(size / 1e6).toFixed(2)} MB` : `${(size / 1e3).toFixed(1)} kB`;
const label = (entry) => entry.variants.length ? `${entry.name} [${entry.variants.join(", ")}]` : entry.name;
const ofKind = (...kinds) => report.entries.filter((entry) => kinds.includes(entry.kind));
const keepers = new Map(ofKind("operator", "class").map((entry) => [entry.name, entry]));
const POOLS = new Map([
  ["shared", "Kept by more than one, so leaving out any one of them saves none of it."],
  ["core runtime", "In every library, whatever is selected."],
  ["unattributed", "Headers, the linker's own tables, pooled constants and padding."],
]);
let view = "component";

// Text from the report only ever becomes text nodes.
function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function matches(text) {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  return words.every((word) => text.toLowerCase().includes(word));
}

function showDetail(title, ...content) {
  const close = make("button", { ariaLabel: "Close", onclick: hideDetail }, "\u00d7");
  byId("detail").replaceChildren(close, make("h2", {}, title), ...content);
  byId("detail").hidden = false;
}

function hideDetail() {
  byId("detail").hidden = true;
}

function showEntry({ chain, location, cost, needed_by, uses, ...entry }) {
  const steps = chain.map(({ edge, name }) =>
    make("li", {}, make("span", { className: "quiet" }, edge && `${edge} `), name));
  const facts = [
    location && `At ${location.file}:${location.line}${location.is_exact ? "" : " (may be another overload)"}`,
    ...uses.filter((use, index) => index || use.reason).map((use) => use.reason || `At ${use.location.file}:${use.location.line}`),
    needed_by.length && `Needed by ${needed_by.join(", ")}`,
    cost && `Bytes${mark}: ${number(cost.exclusive)} exclusive, ${number(cost.with_callees)} with callees, ${number(cost.shared)} shared`,
  ];
  showDetail(label(entry), make("ol", {}, ...steps),
    ...facts.filter(Boolean).map((text) => make("p", { className: "quiet" }, text)));
}

function place(node, { x, y, width, height }) {
  Object.assign(node.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  return node;
}

function tile(box, hue, group = "") {
  const { name, size } = box.item;
  const entry = view === "model" ? undefined : keepers.get(name);
  const title = `${group && group !== name ? `${group}: ` : ""}${name}`;
  const amount = `${number(size)} bytes${mark}`;
  const onclick = () => entry ? showEntry(entry) : showDetail(title, make("p", {}, amount),
    make("p", { className: "quiet" }, POOLS.get(name) ?? "Kept by this input alone."));
  const node = make("button", { className: "tile", title: `${title}, ${amount}`, onclick });
  if (box.width > 44 && box.height > 16) node.append(make("span", {}, name.replace(/^(aten|selective)::/, "")));
  if (box.width > 44 && box.height > 34) node.append(make("span", {}, bytes(size)));
  // The tables reach the same entries by keyboard.
  if (!node.firstChild) node.tabIndex = -1;
  node.style.setProperty("--hue", hue);
  node.classList.toggle("pooled", POOLS.has(name));
  node.classList.toggle("grey", name === "unattributed");
  node.classList.toggle("dimmed", !matches(`${title} ${entry?.needed_by.join(" ") ?? ""}`));
  return place(node, box);
}

function componentTiles(box, hue) {
  const { name, size } = box.item;
  const heading = box.height > 44 && box.width > 56 ? 19 : 0;
  const inner = { x: box.x + 1, y: box.y + heading + 1, width: box.width - 2, height: box.height - heading - 2 };
  const cells = sizes.cells.filter((cell) => cell.component === name)
    .map((cell) => ({ name: cell.owner, size: cell.size }));
  const caption = make("div", { className: "group" }, `${name} ${bytes(size)}`);
  return [
    ...(heading ? [place(caption, { ...box, height: heading })] : []),
    ...squarify(cells, inner).map((each) => tile(each, hue, name)),
  ];
}

function drawTreemap() {
  if (!sizes) return;
  const map = byId("treemap");
  const boxes = squarify(sizes.views[view], { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight });
  const hue = (rank) => (210 + rank * 137) % 360;
  map.replaceChildren(...boxes.flatMap((box, rank) => view === "component"
    ? componentTiles(box, hue(rank))
    : tile(box, view === "model" ? hue(rank) : hue(0))));
  for (const button of byId("views").children) button.ariaPressed = String(button.value === view);
}

// A column's name starts with ">" if it holds numbers, and with "~" if it holds sentences.
function addTable(id, title, columns, items, values, footer = []) {
  if (!items.length) return;
  const styles = columns.map((name) => ({ ">": "number", "~": "words" })[name[0]] ?? "");
  const line = (cells) => make("tr", {}, ...styles.map((className, index) =>
    make("td", { className }, typeof cells[index] === "number" ? number(cells[index]) : cells[index] ?? "")));
  const rows = items.map((item) => {
    const cells = values(item), node = line(cells);
    if (item.chain) {
      Object.assign(node, { className: "entry", onclick: () => showEntry(item) });
      node.firstChild.replaceChildren(make("button", {}, cells[0]));
    }
    node.dataset.text = cells.filter((cell) => typeof cell === "string").join(" ");
    return { cells, node };
  });
  const body = make("tbody", {}, ...rows.map((row) => row.node));
  const heads = columns.map((name, index) => make("th", { className: styles[index], scope: "col" },
    make("button", { onclick: () => sortBy(index) }, name.replace(/^[>~]/, ""))));

  function sortBy(index) {
    const isNumber = styles[index] === "number";
    const was = heads[index].getAttribute("aria-sort");
    const ascending = was ? was === "descending" : !isNumber;
    const order = (a, b) => isNumber ? (a ?? -1) - (b ?? -1) : a.localeCompare(b, "en");
    rows.sort((a, b) => order(a.cells[index], b.cells[index]) * (ascending ? 1 : -1));
    body.replaceChildren(...rows.map((row) => row.node));
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[index].setAttribute("aria-sort", ascending ? "ascending" : "descending");
  }

  const firstNumbers = styles.indexOf("number");
  if (firstNumbers >= 0) sortBy(firstNumbers);
  const table = make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body,
    make("tfoot", {}, ...footer.map(line)));
  byId("tables").append(make("section", { id }, make("h2", {}, title), make("div", { className: "scroll" }, table)));
}

function addTables() {
  const why = (entry) => [entry.needed_by.join(", "), entry.reason];
  const role = (entry) => entry.kind === "operator" ? (entry.is_root ? "root" : "inner") : entry.kind;
  const named = (name) => sizes.views[name].filter((row) => row.shared !== null);
  const sums = (name) => [
    ...sizes.views[name].filter((row) => row.shared === null).map((row) => [row.name, row.size]),
    ["total", sizes.total],
  ];
  const sizeCells = (row) => [row.name, row.size, row.shared];
  const costs = ({ cost }) => sizes ? [cost?.exclusive, cost?.with_callees, cost?.shared] : [];
  const addModelTable = ({ kind, title, columns, rows, footer }) =>
    addTable(kind, title, columns, rows, (row) => row, footer);
  // What the app ships in all is the one with a total, and comes first.
  report.model_tables.filter((each) => each.footer.length).forEach(addModelTable);
  addTable("operators", `Operators and classes${mark}`,
    ["name", ...(sizes ? [">exclusive", ">with callees", ">shared"] : []), "role", "~needed by", "~reason"],
    ofKind("operator", "class"), (entry) => [label(entry), ...costs(entry), role(entry), ...why(entry)],
    sizes ? sums("operator") : []);
  if (sizes) {
    addTable("models", `Bytes by model${mark}`, ["model", ">exclusive", ">shared"],
      named("model"), sizeCells, sums("model"));
    addTable("components", `Bytes by component${mark}`, ["component", ">bytes", ">of which shared"],
      named("component"), sizeCells, sums("component"));
  }
  report.model_tables.filter((each) => !each.footer.length).forEach(addModelTable);
  const ifWeighed = (cell) => ofKind("tag")[0]?.cost ? [cell] : [];
  addTable("tags", "Kernel tags", ["tag", ...ifWeighed(">exclusive"), "~dtypes", "~needed by", "~reason"],
    ofKind("tag"), (entry) => [entry.name, ...ifWeighed(entry.cost?.exclusive), entry.variants.join(", "), ...why(entry)]);
  addTable("parts", `Build features and optional parts${mark}`, ["name", "kind", ">bytes", "~needed by", "~reason"],
    ofKind("feature", "part"), (entry) => [entry.name, entry.kind, entry.cost?.exclusive, ...why(entry)]);
  addTable("overloads", "All-overloads entries", ["name", "in", "~stands for"],
    report.all_overloads, (each) => [each.name, each.input, each.operators.join(", ")]);
  addTable("inputs", "Input dtypes", ["model", "method and argument", "~dtypes"],
    report.inputs.flatMap((input) => Object.entries(input.input_dtypes).map((pair) => [input.name, ...pair])),
    ([model, argument, dtypes]) => [model, argument, dtypes.join(", ")]);
  addTable("cuts", "Cuts", ["cut", "~leaves out", "~because", "~operators and tags"],
    report.cuts, (cut) => [cut.name, cut.description, cut.fact, cut.removed.join(", ")]);
  addTable("tunings", "Tunings", ["tuning", "~what it does", "~because", "~for operators"],
    report.tunings, (each) => [each.name, each.description, each.reason, each.operators.join(", ")]);
  addTable("tracing", "Tracing", ["model", "~shapes tried", "~roots that never ran", "~ran only in some methods"],
    report.inputs.filter((input) => input.unreached_roots), (input) => [
      input.name,
      input.samples.map((sample) => `${sample.method}(${sample.shapes.join(", ")})`).join("; ") || "none",
      input.unreached_roots.join(", ") || "none",
      input.partly_reached_roots.join(", ") || "none",
    ]);
}

function search() {
  const isSearching = Boolean(byId("search").value.trim());
  let count = 0;
  for (const section of byId("tables").children) {
    const rows = [...section.querySelectorAll("tbody tr")];
    for (const row of rows) row.hidden = !matches(row.dataset.text);
    const shown = rows.filter((row) => !row.hidden).length;
    section.hidden = !shown;
    // The totals are of all rows.
    section.querySelector("tfoot").hidden = isSearching;
    count += shown;
  }
  byId("matches").textContent = isSearching ? `${count} ${count === 1 ? "row" : "rows"}` : "";
  drawTreemap();
}

byId("summary").textContent = report.summary;
byId("notes").append(...[...(sizes ? [sizes.basis] : []), ...report.notes].map((text) => make("p", {}, text)));
byId("findings").append(...report.findings.map(({ severity, where, message, fix }) =>
  make("div", { className: `finding ${severity}` },
    make("p", {}, make("b", {}, `${severity}: `), `${where}: ${message}`), make("p", { className: "quiet" }, fix))));
byId("map").hidden = !sizes;
byId("map").querySelector("h2").textContent = `Bytes${mark}`;
byId("views").append(...["component", "operator", "model"].map((value) =>
  make("button", { value, onclick: () => { view = value; drawTreemap(); } }, `by ${value}`)));
addTables();
byId("search").addEventListener("input", search);
addEventListener("resize", drawTreemap);
addEventListener("keydown", (event) => event.key === "Escape" && hideDetail());
search();
