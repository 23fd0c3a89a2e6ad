// The list of one run's samples, or of two runs' side by side, with its search, filters and order.

const PAGE_SIZE = 50;
const scoreOf = (run, name) => run.scores.find((score) => score.name === name);
const valueOf = (sample, name) => (typeof sample.scores?.[name] === "number" ? sample.scores[name] : null);

// Returns a function that calls a sample right, wrong or missing. Only a right-or-wrong score has the first two.
function judgeBy(run, name) {
  const { bounds, higher_is_better: isHigherBetter } = scoreOf(run, name) ?? {};
  const [least, most] = bounds ?? [0, 1];
  const isCount = (sample) => {
    const rightDraws = (((valueOf(sample, name) ?? least) - least) / (most - least)) * run.draws;
    const isWhole = Math.abs(rightDraws - Math.round(rightDraws)) < 1e-6 && rightDraws >= 0 && rightDraws <= run.draws;
    return isWhole || sample.flags?.includes("failed");
  };
  const hasVerdicts = run.samples.every(isCount);
  const verdict = (sample) => {
    const value = valueOf(sample, name);
    return value === null ? "missing" : !hasVerdicts ? null : value === (isHigherBetter ? most : least) ? "right" : "wrong";
  };
  return Object.assign(verdict, { hasVerdicts });
}

// How much better the first run is on a pair of samples, or null if one of them lacks the score.
function gainOn([first, second], score) {
  const [a, b] = [first, second].map((sample) => valueOf(sample, score.name));
  return a === null || b === null ? null : score.higher_is_better ? a - b : b - a;
}

// Each filter is [value, text, test].
function filtersFor(runs, score, judges) {
  const anyIs = (verdict) => (item) => item.some((sample, side) => judges[side](sample) === verdict);
  const changes = [
    ["changed", "Changed", (item) => gainOn(item, score)],
    ["gained", "First is better", (item) => gainOn(item, score) > 0],
    ["lost", "First is worse", (item) => gainOn(item, score) < 0],
  ];
  return [
    ["", "All samples", () => true],
    ...(runs.length > 1 ? changes : []),
    ...(judges.every((judge) => judge.hasVerdicts) ? [["wrong", "Wrong", anyIs("wrong")]] : []),
    ["missing", "Missing", anyIs("missing")],
    ["flagged", "Flagged", (item) => item.some((sample) => flagsOf(sample).length)],
  ];
}

// Each order is [value, text, key]. A sample whose key is null comes last.
function ordersFor(runs, score) {
  const stored = ["stored", "In the stored order", () => 0];
  const bySign = (sign) => ([sample]) => (valueOf(sample, score.name) === null ? null : sign * valueOf(sample, score.name));
  // A sample that only one run could measure comes after those that changed, and before those that did not.
  const byChange = (item) => (gainOn(item, score) === null ? -Number.MIN_VALUE : -Math.abs(gainOn(item, score)));
  return [
    ...(runs.length > 1 ? [["changed", "Flipped first", byChange]] : []),
    stored,
    ["lowest", "Lowest score first", bySign(1)],
    ["highest", "Highest score first", bySign(-1)],
  ];
}

function sortedBy(items, key) {
  const keyed = items.map((item) => [key(item), item]);
  keyed.sort(([a], [b]) => (a === null || b === null ? (a === null) - (b === null) : a - b));
  return keyed.map(([, item]) => item);
}

// Each of `items` holds one sample for each of `runs`. `update` returns the score that is selected.
function sampleList(runs, items) {
  const resets = { shown: "", sample: "" };
  const shared = runs[0].scores.map(({ name }) => name).filter((name) => runs.every((run) => scoreOf(run, name)));
  const names = sortedBy(shared, (name) => (name === runs[0].main ? 0 : 1));
  const search = searchBox("Search samples", "search", resets);
  const scores = menu("Score", "score", names.map((name) => [name, name]), resets);
  const groups = menu("Group", "group", [["", "All groups"], ...runs[0].groups.map(([name]) => [name, name])], resets);
  const [filters, orders] = [menu("Show", "only", [], resets), menu("Order", "order", [], resets)];
  const count = withAttributes(element("span.note"), { id: "count", "aria-live": "polite" });
  const [list, everything] = [element("div"), element("span")];
  const more = button("Show more", async () => {
    const before = list.children.length;
    await go({ shown: before + PAGE_SIZE }, { replace: true });
    list.children[before].querySelector("a").focus();
  });
  const controls = element("div.controls", search, filters, groups, scores, orders, count, everything);
  let listed = null;

  function update(address) {
    const score = scoreOf(runs[0], scores.follow(address)) ?? {};
    const judges = runs.map((run) => judgeBy(run, score.name));
    const picked = (select, options) => {
      const value = select.follow(address, options);
      return options.find((option) => option[0] === value)[2];
    };
    const [isWanted, key] = [picked(filters, filtersFor(runs, score, judges)), picked(orders, ordersFor(runs, score))];
    const [group, wanted, id] = [groups.follow(address), search.follow(address).trim(), address.get("sample")];
    const pattern = new RegExp(`(${wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
    const matches = (item) => !wanted || item.some((sample) => pattern.test(ownText(sample)));
    const isChosen = (item) => (!group || item[0].group === group) && isWanted(item) && matches(item);
    const chosen = sortedBy(items.filter(id === null ? isChosen : ([sample]) => sample.id === id), key);

    // "Show more" keeps the cards that are there, with the folds that the reader has opened.
    const state = addressWith({ shown: "" }, address);
    if (state !== listed) list.replaceChildren();
    listed = state;
    const added = chosen.slice(list.children.length, Number(address.get("shown")) || PAGE_SIZE).map((item) => {
      const permalink = link(item[0].id, { sample: item[0].id, shown: "" }, address);
      return list.appendChild(card(item, runs, score.name, item.map((sample, side) => judges[side](sample)), permalink));
    });
    if (wanted) for (const article of added) highlight(article, pattern);
    more.hidden = list.children.length === chosen.length;
    count.textContent = `${chosen.length.toLocaleString("en")} of ${counted(items.length, "sample")}`;
    everything.replaceChildren(...(id === null ? [] : [link("Back to the list", { sample: "" }, address)]));
    return score;
  }

  return { node: element("section", element("h2", "Samples"), controls, list, more), update };
}
