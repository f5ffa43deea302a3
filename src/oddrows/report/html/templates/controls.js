"use strict";
// The page is whole without this script, which only filters, searches and sorts.

const CARDS_AT_FIRST = 25;
const CARDS_OPENED = 5;
const byId = (id) => document.getElementById(id);

function searchableText(card) {
  // Typical rows and pictures name other rows' values, which would give false matches.
  const parts = card.querySelectorAll(".terms, .reason, .odd-rows td, .more-rows");
  return Array.from(parts, (part) => part.textContent).join(" ").toLowerCase();
}

function setUpFindings(list) {
  const [search, column, kind, order] = ["search", "column", "kind", "order"].map(byId);
  const cards = Array.from(list.children);
  const texts = new Map(cards.map((card) => [card, searchableText(card)]));
  const words = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);
  let limit = CARDS_AT_FIRST;

  const matches = (card) =>
    words(search.value).every((word) => texts.get(card).includes(word)) &&
    words(column.value).every((at) => words(card.dataset.columns).includes(at)) &&
    (!kind.value || card.dataset.kind === kind.value);

  function show() {
    const matching = [];
    for (const card of cards) {
      card.hidden = !matches(card);
      if (!card.hidden) card.classList.toggle("later", matching.push(card) > limit);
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
