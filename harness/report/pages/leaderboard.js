// The boards, which are written into the page. This sorts and filters them, and explains a cell or a pair.

const [filter, rankedOnly, dialog] = ["#filter", "#ranked", "dialog"].map((each) => firstView.querySelector(each));
const boardOf = (part) => data.boards[part.closest("section").dataset.board];
const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// The matrix keeps all its rows, since its column numbers name them.
function applyFilter() {
  const wanted = filter.value.trim().toLowerCase();
  for (const row of firstView.querySelectorAll("tr[data-system]")) {
    const isUnwanted = (rankedOnly.checked && row.matches(".unranked")) || !row.dataset.system.toLowerCase().includes(wanted);
    if (row.closest(".matrix")) row.classList.toggle("dimmed", isUnwanted);
    else row.hidden = isUnwanted;
  }
}

// The best is on top unless the order is reversed. Cells with no value that counts stay at the bottom either way.
function sortBoard(board, title, isReversed) {
  const headings = [...board.tHead.rows[0].cells];
  const heading = headings.find((each) => each.dataset.title === title);
  const sign = (heading?.dataset.best === "low") === isReversed ? -1 : 1;
  for (const each of headings) each.ariaSort = each !== heading ? null : sign > 0 ? "ascending" : "descending";
  const rows = [...board.tBodies[0].rows];
  const sorted = rows.toSorted((a, b) => a.dataset.row - b.dataset.row);
  if (heading) {
    sorted.sort((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      if (a.tagName === "TH") return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      const [lacksA, lacksB] = [a, b].map((cell) => cell.dataset.key === undefined);
      return lacksA || lacksB ? lacksA - lacksB : sign * (a.dataset.key - b.dataset.key);
    });
  }
  // Moving a row would take the focus from its button.
  if (sorted.some((row, index) => row !== rows[index])) board.tBodies[0].append(...sorted);
}

function showCell(system, column) {
  const cellOf = (board) => board.rows.find((row) => row.system === system)?.cells[board.columns.indexOf(column)];
  const cell = data.boards.map(cellOf).find(Boolean);
  if (!cell) return dialog.close();
  const samples = cell.run && withAttributes(link("Read its samples", { view: "run", run: cell.run }), { autofocus: "" });
  const parts = [samples && element("p", samples), definitions(cell.facts), element("h3", "To reproduce it"), command(cell.command)];
  dialog.querySelector("h2").textContent = system;
  dialog.querySelector(".cell").replaceChildren(element("div", parts));
  if (!dialog.open) dialog.showModal();
}

function showPair(mark) {
  const [cell, board] = [mark.parentElement, boardOf(mark)];
  const [own, other] = [cell.parentElement.sectionRowIndex, cell.cellIndex - 1].map((index) => board.rows[index]);
  const verdict = { wins: "better", loses: "worse", tied: "cannot tell" }[cell.className];
  const difference = `${signed(own.average - other.average)} in the ${board.measure}`;
  mark.ariaLabel = `${own.system} against ${other.system}: ${difference}, ${mark.title}, ${verdict}`;
  mark.closest("details").querySelector(".pair").textContent = mark.ariaLabel;
  mark.closest("table").querySelector('[tabindex="0"]').tabIndex = -1;
  mark.tabIndex = 0;
}

// The matrix is one stop for the Tab key, and the arrow keys move within it.
function moveInMatrix(event) {
  if (!(event.target.matches(".matrix button") && event.key in STEPS)) return;
  event.preventDefault();
  const [[down, right], cell] = [STEPS[event.key], event.target.parentElement];
  const rows = cell.closest("tbody").rows;
  const at = (steps) => rows[cell.parentElement.sectionRowIndex + steps * down]?.cells[cell.cellIndex + steps * right];
  (at(1)?.querySelector("button") ?? at(2)?.querySelector("button"))?.focus();
}

function actOnBoard({ target }) {
  const [heading, score, mark] = ["th[data-best]", "button[data-column]", ".matrix button"].map((each) => target.closest(each));
  if (heading) {
    const address = currentAddress();
    const isSecond = address.get("sort") === heading.dataset.title && !address.has("reverse");
    go({ sort: heading.dataset.title, reverse: isSecond && "yes" });
  }
  if (score) go({ system: score.closest("tr").dataset.system, column: boardOf(score).columns[score.dataset.column] });
  if (mark) showPair(mark);
}

firstView.addEventListener("click", actOnBoard);
firstView.addEventListener("keydown", moveInMatrix);
firstView.addEventListener("focusin", ({ target }) => target.matches(".matrix button") && showPair(target));
filter.oninput = () => go({ filter: filter.value }, { replace: true });
rankedOnly.onchange = () => go({ ranked: rankedOnly.checked && "yes" });
dialog.onclose = () => {
  if (!dialog.open && currentAddress().has("column")) go({ system: "", column: "" }, { replace: true });
};

views.set("leaderboard", () => ({
  node: firstView,
  title: "Leaderboard",
  update(address) {
    filter.value = address.get("filter") ?? "";
    rankedOnly.checked = address.has("ranked");
    applyFilter();
    for (const board of firstView.querySelectorAll(".board")) sortBoard(board, address.get("sort"), address.has("reverse"));
    showCell(address.get("system"), address.get("column"));
  },
}));
