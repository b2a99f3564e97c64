"use strict";
// Names reach the page only as text nodes, never as markup.
const { significance, boards } = JSON.parse(document.getElementById("details").textContent);
const ITEMS_SHOWN = 15;
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const figure = (value) => value.toFixed(3);
const signed = (value) => (value < 0 ? "" : "+") + figure(value);
const sizeOf = (board, name) => String(new Map(board.classSizes).get(name) ?? 0);

function element(tag, children, className = "") {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

// A titled table, or nothing if it has no rows. Columns from `firstNumber` on hold figures.
function table(title, headings, rows, firstNumber) {
  if (!rows.length) return [];
  const line = (tag, cells) =>
    element("tr", cells.map((cell, i) => element(tag, [cell], i >= firstNumber ? "number" : "")));
  const head = element("thead", [line("th", headings)]);
  const body = element("tbody", rows.map((row) => line("td", row)));
  return [element("h3", [title]), element("div", [element("table", [head, body])], "scroll")];
}

function open(title, parts) {
  document.getElementById("dialog-title").textContent = title;
  document.getElementById("dialog-body").replaceChildren(...parts);
  document.querySelector("dialog").showModal();
}

function showSystem(board, index) {
  const system = board.systems[index];
  const worst = [...board.ids.keys()]
    .filter((item) => system.thousandths[item] < 1000)
    .sort((one, other) => system.thousandths[one] - system.thousandths[other])
    .slice(0, ITEMS_SHOWN)
    .map((item) => [
      board.ids[item], board.references[item], board.answers[system.said[item]],
      figure(system.thousandths[item] / 1000),
    ]);
  const classes = system.classes.map(([name, value]) => [name, sizeOf(board, name), figure(value)]);
  open(system.name, [
    ...table("Metrics", ["Metric", "Value", "95% interval"], system.metrics, 1),
    ...table("By class", ["Class", "Items", board.classMetric], classes, 1),
    ...table("Worst items", ["Item", "Reference", "Prediction", board.itemMetric], worst, 3),
  ]);
}

// `first` stands above `second` on the board.
function showComparison(board, first, second) {
  const [a, b] = [board.systems[first], board.systems[second]];
  const pair = board.pairs[second][first];
  const gain = (item) => a.thousandths[item] - b.thousandths[item];
  const changed = [...board.ids.keys()].filter(gain);
  const wins = changed.filter((item) => gain(item) > 0).length;
  const items = changed
    .sort((one, other) => Math.abs(gain(other)) - Math.abs(gain(one)))
    .slice(0, ITEMS_SHOWN)
    .map((item) => [
      board.ids[item], board.references[item],
      ...[a, b].map((system) => board.answers[system.said[item]]), signed(gain(item) / 1000),
    ]);
  const ofB = new Map(b.classes);
  const classes = a.classes
    .filter(([name]) => ofB.has(name))
    .map(([name, value]) => [name, value, ofB.get(name), value - ofB.get(name)])
    .sort((one, other) => Math.abs(other[3]) - Math.abs(one[3]))
    .map(([name, x, y, gap]) => [name, sizeOf(board, name), figure(x), figure(y), signed(gap)]);

  let test = "One group gives no interval.";
  if (pair) {
    const [low, high, p] = pair;
    const leader = a.value > b.value !== board.lowerIsBetter ? "A" : "B";
    test = `Its 95% interval is ${signed(low)} to ${signed(high)}, ` +
      `p ${p < 0.001 ? "< 0.001" : `= ${figure(p)}`}: ` +
      (p < significance ? `${leader} is better.` : "a tie.");
  }
  open(`A: ${a.name}, B: ${b.name}`, [
    element("p", [`${board.primary} is ${figure(a.value)} for A and ${figure(b.value)} for B. ` +
      `A - B is ${signed(a.value - b.value)}. ${test}`]),
    element("p", [`A does better on ${wins} items, and B on ${changed.length - wins}.`]),
    ...table(`By class (${board.classMetric})`, ["Class", "Items", "A", "B", "A - B"], classes, 1),
    ...table(`Items that differ most (${board.itemMetric})`,
      ["Item", "Reference", "A said", "B said", "A - B"], items, 4),
  ]);
}

function sortBy(heading) {
  const isNumber = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const rising = before ? before === "descending" : !isNumber || heading.classList.contains("rising");
  all("[aria-sort]", heading.parentNode).forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
  const valueOf = (row) => {
    const cell = row.cells[heading.cellIndex];
    return cell.dataset.value ?? cell.textContent;
  };
  const body = heading.closest("table").tBodies[0];
  body.append(...[...body.rows].sort((one, other) => {
    const [x, y] = [valueOf(one), valueOf(other)];
    if (x === "" || y === "") return (x === "") - (y === ""); // blanks last, either way
    return (isNumber ? x - y : x.localeCompare(y, undefined, { numeric: true })) * (rising ? 1 : -1);
  }));
}

function applyFilters() {
  const words = document.getElementById("filter").value.toLowerCase().split(/\s+/);
  const chosen = document.getElementById("benchmark").value;
  for (const section of all("section")) {
    const rows = all("tbody tr", section);
    for (const row of rows) {
      const text = all("th, td:not([class])", row).map((cell) => cell.textContent).join(" ");
      row.hidden = !words.every((word) => text.toLowerCase().includes(word));
    }
    section.hidden = rows.every((row) => row.hidden) || (chosen && chosen !== section.dataset.board);
  }
  document.getElementById("nothing").hidden = all("section").some((section) => !section.hidden);
}

for (const section of all("section.board")) {
  const board = boards[section.dataset.board];
  const indexOf = (node) => Number(node.closest("tr").dataset.system);
  section.addEventListener("click", ({ target }) => {
    if (target.matches(".system")) showSystem(board, indexOf(target));
    const ticked = all("input:checked", section);
    if (target.matches("input") && ticked.length === 2) {
      showComparison(board, ...ticked.map(indexOf).sort((x, y) => x - y));
      setTimeout(() => (target.checked = false)); // the first stays, to be compared with the next
    }
  });
}
all(".ranking thead button").forEach((button) => (button.onclick = () => sortBy(button.parentNode)));
all(".filters input, .filters select").forEach((control) => (control.oninput = applyFilters));
