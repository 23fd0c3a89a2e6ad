// Scores over a tag such as `step`, with their intervals. Each chart holds only values that compare.

const COLOURS = 6;
const tagOf = (run, key) => new Map(run.tags).get(key);
const distinct = (values) => [...new Set(values)];

// Returns a function that names a run's line by as little as tells the lines apart.
function lineNamer(runs, tag) {
  const others = distinct(runs.flatMap((run) => run.tags.map(([key]) => key))).filter((key) => key !== tag);
  const tagged = (run, keys) => keys.filter((key) => tagOf(run, key) !== undefined).map((key) => `${key}=${tagOf(run, key)}`);
  const namer = (model, keys) => (run) => [model(run), tagged(run, keys)].flat().join(", ");
  const points = (name) => distinct(runs.map((run) => JSON.stringify([name(run), tagOf(run, tag)]))).length;
  // Checkpoints that are each saved under a name of their own, such as run-500 and run-1000, are still one line.
  const [whole, stem] = [(run) => run.model, (run) => run.model.replace(/\d+/g, "#")];
  const areCheckpoints = runs.length > 1 && points(whole) === distinct(runs.map(whole)).length;
  const candidates = (areCheckpoints ? [stem, whole] : [whole]).flatMap((model) =>
    [[], ...others.map((key) => [key]), others].map((keys) => namer(model, keys)),
  );
  return candidates.find((name) => points(name) === points(namer(whole, others)));
}

// Numbers stand at their values, and any other tag at even steps in its natural order.
function tagAxis(values) {
  const areNumbers = values.every((value) => typeof value === "number");
  const sorted = distinct(values).sort((a, b) => (areNumbers ? a - b : String(a).localeCompare(b, "en", { numeric: true })));
  const place = (value) => (areNumbers ? value : sorted.indexOf(value));
  const scale = axis(sorted.map(place), FRAME.left, FRAME.right - 20);
  const at = (value) => scale.at(place(value));
  const ticks = sorted.reduce((kept, value) => (kept.length && at(value) - at(kept.at(-1)) < 75 ? kept : [...kept, value]), []);
  return { at, ticks, text: (value) => String(value).slice(0, 10) };
}

function trendChart(runs, name, tag) {
  const lineOf = lineNamer(runs, tag);
  // The runs are listed from the oldest, so a repeated one is replaced by the newest.
  const newest = new Map(runs.map((run) => [JSON.stringify([lineOf(run), tagOf(run, tag)]), run]));
  const points = [...newest.values()].map((run) => ({ ...scoreOf(run, name), run, at: tagOf(run, tag), line: lineOf(run) }));
  const x = tagAxis(points.map(({ at }) => at));
  const y = axis(points.flatMap(({ low, value, high }) => [low ?? value, high ?? value]), FRAME.bottom, FRAME.top);
  const lines = [...Map.groupBy(points.sort((a, b) => x.at(a.at) - x.at(b.at)), ({ line }) => line)];
  const target = (point) => ({ view: "run", run: point.run.id, score: name });

  function mark(point) {
    const [left, label] = [x.at(point.at), `${point.run.model}, ${tag}=${point.at}: ${number(point.value)} ${interval(point)}, n = ${size(point)}`];
    const bar = point.low !== null && shape("path", { class: "interval", d: `M${left} ${y.at(point.low)}V${y.at(point.high)}` });
    const dot = shape("circle", { cx: left, cy: y.at(point.value), r: 5 }, shape("title", {}, label));
    return [bar, shape("a", { href: addressWith(target(point), ""), "aria-label": label }, dot)];
  }

  const drawn = lines.map(([, members], index) => {
    const path = shape("path", { d: `M${members.map((point) => `${x.at(point.at)} ${y.at(point.value)}`).join("L")}` });
    return shape("g", { class: `series colour${index % COLOURS}` }, path, members.map(mark));
  });
  const incomplete = points.filter(({ missing }) => missing).map(({ at }) => at);
  const direction = points[0].higher_is_better ? "" : " (lower is better)";
  const row = (point) => [link(String(point.at), target(point)), point.run.model, estimate(point), size(point)];
  return element(
    "figure",
    element("figcaption", element("h2", `${runs[0].task} ${name}`, element("small", runs[0].setting))),
    shape("svg", { class: "chart", viewBox: "0 0 480 360" }, frame(x, y, [tag, name + direction]), drawn),
    element("p.legend", lines.map(([line], index) => element(`span.colour${index % COLOURS}`, `● ${line}`))),
    incomplete.length > 0 && element("p.warning", `Samples are missing at ${tag} ${distinct(incomplete).join(", ")}.`),
    runs.length > points.length && element("p.note", `Where several runs share a point, the newest is drawn.`),
    fold("As a table", table([tag, "Model", "Value and 95% interval", "n"], points.map(row))),
  );
}

views.set("trend", () => {
  const valuesOf = (key) => distinct(data.runs.map((run) => tagOf(run, key))).length;
  const keys = sortedBy(distinct(data.runs.flatMap((run) => run.tags.map(([key]) => key))), (key) => (key === "step" ? -Infinity : -valuesOf(key)));
  const tags = menu("Tag", "tag", keys.map((key) => [key, key]));
  const scores = menu("Scores", "scores", [["", "Each task's main score"], ["all", "All scores"]]);
  const charts = element("div.charts");
  function update(address) {
    const [tag, hasAll] = [tags.follow(address), scores.follow(address)];
    const pairs = data.runs
      .filter((run) => tagOf(run, tag) !== undefined)
      .flatMap((run) => run.scores.filter((score) => score.value !== null && (hasAll || score.name === run.main)).map((score) => ({ run, score })));
    const comparable = Map.groupBy(pairs, ({ run, score }) => JSON.stringify([run.task, score.name, score.signature]));
    charts.replaceChildren(...[...comparable.values()].map((group) => trendChart(group.map(({ run }) => run), group[0].score.name, tag)));
  }
  const note = element("p.note", "Bars are 95% intervals. Select a point to read that run's samples.");
  const title = "Scores over a tag";
  return { node: element("div", element("h1", title), note, element("div.controls", tags, scores), charts), title, update };
});
