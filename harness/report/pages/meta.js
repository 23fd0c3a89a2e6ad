
const FRAME = { left: 62, right: 470, top: 10, bottom: 315 };

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function axis(values, from, to) {
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), values[0] ?? 0));
  const at = (value) => from + (to - from) * (most > least ? 0.04 + (0.92 * (value - least)) / (most - least) : 0.5);
  return { at, ticks: [...new Set([least, (least + most) / 2, most])] };
}

const mean = (values) => values.reduce((a, b) => a + b) / values.length;
const short = (value) => String(Number(value.toPrecision(3)));

// A pair is one point: the score of the output that people rejected, against that of the one they preferred.
function pointsOf(set, score, aspect) {
  const [values, human] = [set.scores[score], set.human[aspect]];
  const all = set.is_pairs
    ? human.flatMap((won, n) => (won ? [{ x: values[n ^ 1], y: values[n] }] : []))
    : human.map((y, n) => ({ x: values[n], y, system: set.systems[n] }));
  return all.filter(({ x, y }) => x !== null && y !== null);
}

function systemMeans(points) {
  const bySystem = Map.groupBy(points.filter(({ system }) => system), ({ system }) => system);
  return [...bySystem].map(([system, own]) => ({ system, x: mean(own.map(({ x }) => x)), y: mean(own.map(({ y }) => y)) }));
}

function plot(button) {
  const section = button.closest("section");
  const [set, score, aspect] = [data[section.dataset.set], button.closest("tr").dataset.system, button.dataset.aspect];
  for (const each of section.querySelectorAll("button")) each.setAttribute("aria-pressed", each === button);
  const points = pointsOf(set, score, aspect);
  const both = points.flatMap(({ x, y }) => [x, y]);
  const x = axis(set.is_pairs ? both : points.map((point) => point.x), FRAME.left, FRAME.right);
  const y = axis(set.is_pairs ? both : points.map((point) => point.y), FRAME.bottom, FRAME.top);
  const titles = set.is_pairs ? ["The rejected output", "The preferred output"] : [score, `People: ${aspect}`];
  const dot = (point, more, ...children) => shape("circle", { cx: x.at(point.x), cy: y.at(point.y), ...more }, ...children);
  const [least, most] = [x.ticks[0], x.ticks.at(-1)];
  const means = systemMeans(points);
  section.querySelector("svg").replaceChildren(
    shape("path", { d: `M${FRAME.left} ${FRAME.top}V${FRAME.bottom}H${FRAME.right}` }),
    ...(set.is_pairs ? [shape("path", { d: `M${x.at(least)} ${y.at(least)}L${x.at(most)} ${y.at(most)}` })] : []),
    ...x.ticks.map((tick) => shape("text", { x: x.at(tick), y: FRAME.bottom + 17 }, short(tick))),
    ...y.ticks.map((tick) => shape("text", { x: FRAME.left - 6, y: y.at(tick) + 4, class: "side" }, short(tick))),
    shape("text", { x: 266, y: 354 }, titles[0]),
    shape("text", { transform: "translate(13 162) rotate(-90)" }, titles[1]),
    shape("g", { class: "outputs" }, ...points.map((point) => dot(point, { r: 2.5 }))),
    ...means.map((point) => dot(point, { r: 5, class: "mean" }, shape("title", {}, point.system))),
  );
  const legend = set.is_pairs ? "Above the line it agrees with people." : means.length ? "Rings are the systems' means." : "";
  section.querySelector("figcaption").textContent = `${score} and ${aspect}: ${points.length} points. ${legend}`;
  section.querySelector("dl").replaceChildren(...definitions(set.facts[score][aspect]));
}

for (const section of document.querySelectorAll("section")) {
  section.addEventListener("click", ({ target }) => target.closest("button") && plot(target.closest("button")));
  plot(section.querySelector("button"));
}
