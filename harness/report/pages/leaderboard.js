
const filter = document.getElementById("filter");
const rankedOnly = document.getElementById("ranked");
const dialog = document.querySelector("dialog");

function applyFilter() {
  const wanted = filter.value.trim().toLowerCase();
  for (const row of document.querySelectorAll("tr[data-system]")) {
    const isUnwanted = rankedOnly.checked && row.classList.contains("unranked");
    row.hidden = isUnwanted || !row.dataset.system.toLowerCase().includes(wanted);
  }
}

// The first click puts the best on top. Cells with no value that counts stay at the bottom either way.
function sortBy(heading) {
  const table = heading.closest("table");
  const before = heading.getAttribute("aria-sort");
  const isAscending = before ? before === "descending" : heading.dataset.best === "low";
  for (const each of table.tHead.rows[0].cells) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
  const sign = isAscending ? 1 : -1;
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (a.tagName === "TH") return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    const [lacksA, lacksB] = [a, b].map((cell) => cell.dataset.key === undefined);
    return lacksA || lacksB ? lacksA - lacksB : sign * (a.dataset.key - b.dataset.key);
  });
  table.tBodies[0].append(...rows);
}

function showCell(button) {
  const row = button.closest("tr");
  const cell = data[button.closest("section").dataset.board][row.dataset.row][button.dataset.column];
  dialog.querySelector("h2").textContent = row.dataset.system;
  dialog.querySelector("dl").replaceChildren(...definitions(cell.facts));
  dialog.querySelector("pre").textContent = cell.command;
  dialog.showModal();
}

// A tooltip alone would be out of reach on a touch screen.
function showPair(mark) {
  const other = mark.closest("table").tHead.rows[0].cells[mark.cellIndex].title;
  const words = `${mark.parentElement.dataset.system} against ${other}: ${mark.title}`;
  mark.closest("details").querySelector(".pair").textContent = words;
}

filter.addEventListener("input", applyFilter);
rankedOnly.addEventListener("change", applyFilter);
document.addEventListener("click", ({ target }) => {
  const actions = { "th[data-best]": sortBy, "button[data-column]": showCell, ".matrix td[title]": showPair };
  for (const [selector, act] of Object.entries(actions)) {
    if (target.closest(selector)) act(target.closest(selector));
  }
});
