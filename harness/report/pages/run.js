
const PAGE_SIZE = 50;
const [filter, order, group, list, more, count] = ["filter", "order", "group", "samples", "more", "count"].map((id) =>
  document.getElementById(id),
);
const TEXTS = {
  prompt: "Prompt",
  source: "Source",
  context: "Context",
  text: "Text",
  outputs: "Output",
  extracted: "Extracted",
  references: "Reference",
  error: "Error",
  flags: "Flags",
};
const searchable = new Map(
  data.map((sample) => {
    const texts = ["id", "choices", ...Object.keys(TEXTS)].flatMap((key) => sample[key] ?? []);
    return [sample, texts.join("\n").toLowerCase()];
  }),
);
let chosen = [];

const short = (value) => (value === null || value === undefined ? "–" : String(Number(value.toPrecision(5))));
const blocks = (texts) => [texts].flat().map((text) => element("pre", text ?? "(failed)"));

function choices(sample) {
  return sample.choices.map((text, index) => {
    const isTrue = sample.answers?.includes(index);
    const line = element("pre", `${isTrue ? "✓" : " "} ${short(sample.loglikelihoods?.[index])}  ${text}`);
    line.classList.toggle("wins", Boolean(isTrue));
    return line;
  });
}

function card(sample) {
  const scores = Object.entries(sample.scores ?? {}).map(([name, value]) => `${name} ${short(value)}`);
  const present = Object.keys(TEXTS).filter((key) => sample[key]);
  const pairs = present.map((key) => [TEXTS[key], ...blocks(sample[key])]);
  if (sample.choices) pairs.push(["Choices", ...choices(sample)]);
  for (const said of [sample.metric_flags, sample.details]) {
    for (const [metric, value] of Object.entries(said ?? {})) pairs.push([metric, ...blocks(JSON.stringify(value))]);
  }
  const title = element("h3", sample.id ?? "", element("small", [sample.group ?? [], scores].flat().join(" · ")));
  return element("article", title, element("dl", ...definitions(pairs)));
}

function showMore() {
  list.append(...chosen.slice(list.children.length, list.children.length + PAGE_SIZE).map(card));
  more.hidden = list.children.length === chosen.length;
}

function choose() {
  const wanted = filter.value.trim().toLowerCase();
  chosen = data.filter((sample) => (!group.value || sample.group === group.value) && searchable.get(sample).includes(wanted));
  if (order.value) {
    const [sign, name] = [order.value[0] === "+" ? 1 : -1, order.value.slice(1)];
    chosen.sort(({ scores: { [name]: a } }, { scores: { [name]: b } }) =>
      a === null || b === null ? (a === null) - (b === null) : sign * (a - b),
    );
  }
  count.textContent = `${chosen.length} of ${data.length} samples`;
  list.replaceChildren();
  showMore();
}

for (const control of [filter, order, group]) control.addEventListener("input", choose);
more.addEventListener("click", showMore);
choose();
