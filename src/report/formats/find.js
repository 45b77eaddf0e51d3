// The search box of a report. Users' text goes into the page only through textContent.
const index = JSON.parse(document.getElementById("index").textContent);
const box = document.getElementById("find");
const PAGE = 25;
const SNIPPET = 160;
const haystacks = index.ids.map((id, at) => `${id} ${index.texts[at] ?? ""}`.toLowerCase());
let limit = PAGE;

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function fill(menu, names, hasAny) {
  menu.replaceChildren(...(hasAny ? [new Option("any", "")] : []));
  names.forEach((name, at) => menu.add(new Option(name, at)));
}

function menu(label, names, hasAny = true) {
  const select = add(add(controls, "label", label), "select");
  select.name = label;
  fill(select, names, hasAny);
  return select;
}

const controls = add(box, "div");
const query = add(add(controls, "label", `Find a ${index.noun} by its id or text`), "input");
query.type = "search";
const arms = menu("arm", index.arms.map((arm) => arm.name), false);
const OUTCOMES = ["worse than the baseline", "better than the baseline", "solved", "not solved", "no score"];
const outcomes = menu("outcome", OUTCOMES);
const routes = menu("route", index.arms[0].routes.values);
const columns = index.columns.map((column) => menu(column.name, column.cells.values));
const total = add(box, "p");
total.setAttribute("role", "status");
const list = add(box, "ul");
const more = add(box, "button", "Show more");

const valueAt = (coded, at) => coded.values[coded.codes[at]];
const passes = (select, coded, at) => select.value === "" || coded.codes[at] === Number(select.value);
const quoted = (id) => (/^[\w./-]+$/.test(id) ? id : `'${id.replaceAll("'", "'\\''")}'`);

function snippet(text, word) {
  const start = Math.max(0, text.toLowerCase().indexOf(word) - SNIPPET / 4);
  const end = start + SNIPPET;
  return (start > 0 ? "…" : "") + text.slice(start, end) + (end < text.length ? "…" : "");
}

function entry(at, arm, word) {
  const item = add(list, "li");
  const id = index.ids[at];
  const target = `item-${arm.index}-${index.indices[at]}`;
  const hasFold = document.getElementById(target) !== null;
  const name = add(item, hasFold ? "a" : "b", id);
  if (hasFold) name.href = `#${target}`;
  const sides = index.arms.filter((other) => other === arm || other.index === 0).sort((a, b) => a.index - b.index);
  const results = sides.map((side) => `${valueAt(side.outcomes, at)[0]} by ${side.name}`);
  add(item, "span", `: ${results.join(", ")}. Route: ${valueAt(arm.routes, at)}`);
  add(item, "p", snippet(index.texts[at] ?? "", word));
  if (!hasFold) add(item, "code", `routebench report RUN --item=${quoted(id)}`);
}

function show() {
  const arm = index.arms[arms.value];
  const typed = query.value.trim().toLowerCase();
  const words = typed.split(/\s+/);
  const matches = (at) =>
    words.every((word) => haystacks[at].includes(word)) &&
    (outcomes.value === "" || valueAt(arm.outcomes, at)[1].includes(OUTCOMES[outcomes.value])) &&
    passes(routes, arm.routes, at) &&
    columns.every((select, column) => passes(select, index.columns[column].cells, at));
  const found = [...index.ids.keys()].filter(matches);
  const isNamed = (at) => index.ids[at].toLowerCase() === typed;
  found.sort((a, b) => isNamed(b) - isNamed(a));

  const isFiltered = found.length < index.ids.length || typed !== "" || limit > PAGE;
  const shown = isFiltered ? found.slice(0, limit) : [];
  total.textContent = `${found.length.toLocaleString("en")} of ${index.ids.length.toLocaleString("en")} ${index.noun}s`;
  list.replaceChildren();
  shown.forEach((at) => entry(at, arm, words[0]));
  more.hidden = shown.length === found.length;
}

arms.addEventListener("input", () => fill(routes, index.arms[arms.value].routes.values, true));
controls.addEventListener("input", () => {
  limit = PAGE;
  show();
});
more.addEventListener("click", () => {
  limit += PAGE;
  show();
});
show();
