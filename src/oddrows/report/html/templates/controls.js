"use strict";
// The page is whole without this script, which filters, searches and sorts.

const CARDS_AT_FIRST = 25;
const CARDS_OPENED = 5;
const byId = (id) => document.getElementById(id);

const suspects = JSON.parse(byId("suspects")?.textContent ?? "null");
for (const [rank, lines] of Object.entries(suspects?.cards ?? {})) {
  const named = ([row, id, column, value, suggestion]) => ({ row, id, column, value, suggestion });
  suspects.cards[rank] = lines.map(named);
}

function searchable(card) {
  // Typical rows, pictures, counts and line numbers would give false matches.
  const parts = card.querySelectorAll(".terms, .odd-rows td:not(.place)");
  const cells = suspects.cards[card.dataset.rank];
  const own = cells.flatMap((cell) => [cell.id, cell.column && cell.value, cell.suggestion]);
  const values = [...Array.from(parts, (part) => part.textContent), ...own].join(" ").toLowerCase();
  const reason = card.querySelector(".reason").textContent.toLowerCase();
  const rows = new Set(cells.map((cell) => String(cell.row)));
  const wholeWords = new Set(values.split(/[\s,:()]+/));
  const has = (word) => {
    if (word.startsWith("row:")) return rows.has(word.slice(4));
    if (/^\d+$/.test(word)) return rows.has(word) || wholeWords.has(word);
    return values.includes(word) || reason.includes(word);
  };
  return (words) => words.every(has);
}

function setUpFindings(list) {
  const [search, column, kind, order] = ["search", "column", "kind", "order"].map(byId);
  const cards = Array.from(list.querySelectorAll(".finding"));
  const headings = Array.from(list.querySelectorAll(".level"));
  const finders = new Map(cards.map((card) => [card, searchable(card)]));
  const words = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);
  let limit = CARDS_AT_FIRST;

  const matches = (card) =>
    finders.get(card)(words(search.value.replace(/\brows?\s+(?=\d)/gi, "row:"))) &&
    words(column.value).every((at) => words(card.dataset.columns).includes(at)) &&
    (!kind.value || card.dataset.kind === kind.value);

  function show() {
    const matching = [];
    for (const card of cards) {
      card.hidden = !matches(card);
      if (!card.hidden) card.classList.toggle("later", matching.push(card) > limit);
    }
    for (const heading of headings) {
      const first = matching.find((card) => card.dataset.level === heading.dataset.level);
      heading.hidden = !first || order.value !== "rank";
      heading.classList.toggle("later", Boolean(first?.classList.contains("later")));
      first?.before(heading);
    }
    const filtered = Boolean(search.value || column.value || kind.value);
    const [count, total] = [matching, cards].map((each) => each.length.toLocaleString("en"));
    byId("status").firstChild.textContent = filtered ? `Matching: ${count} of ${total} listed.` : "";
    byId("clear").hidden = !filtered;
    byId("show-all").hidden = matching.length <= limit;
    byId("show-all").textContent = `Show the other ${matching.length - limit}`;
    return matching;
  }

  function refresh() {
    for (const card of show().slice(0, CARDS_OPENED)) card.open = true;
  }

  function filterBy(columns) {
    search.value = kind.value = "";
    column.value = columns;
    refresh();
  }

  function sort() {
    const key = (card) => card.dataset[order.value] * (order.value === "rows" ? -1 : 1);
    cards.sort((a, b) => key(a) - key(b) || a.dataset.rank - b.dataset.rank);
    list.append(...cards);
    refresh();
  }

  function reveal(hash) {
    const card = cards.find((each) => `#${each.id}` === hash);
    if (!card) return;
    if (cards.indexOf(card) >= limit) limit = Infinity;
    filterBy("");
    card.open = true;
    card.scrollIntoView();
  }

  for (const control of [search, column, kind]) control.addEventListener("input", refresh);
  order.addEventListener("input", sort);
  byId("clear").addEventListener("click", () => {
    filterBy("");
    search.focus();
  });
  byId("show-all").addEventListener("click", () => {
    const next = show()[limit];
    limit = Infinity;
    show();
    next.querySelector("summary").focus();
  });
  for (const link of document.querySelectorAll(".tallies a")) {
    link.addEventListener("click", () => filterBy(link.dataset.columns));
  }
  for (const link of document.querySelectorAll('a[href^="#finding-"]')) {
    link.addEventListener("click", () => reveal(link.hash));
  }
  document.querySelector(".controls").hidden = false;
  show();
  reveal(location.hash);
  // After Back, the browser refills the controls once the page is shown, and sends no event.
  addEventListener("pageshow", () =>
    setTimeout(() => (search.value || column.value || kind.value || order.value !== "rank") && sort()),
  );
}

function setUpSorting(heading) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  button.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const key = (row) => sign * row.cells[heading.cellIndex].textContent;
    body.append(...Array.from(body.rows).sort((a, b) => key(a) - key(b)));
  });
}

if (byId("cards")) setUpFindings(byId("cards"));
document.querySelectorAll("th[data-sorts]").forEach(setUpSorting);
