// The agreement tables, which are written into the page. This plots one figure of each, and shows a point's text.

const mean = (values) => values.reduce((a, b) => a + b) / values.length;
const MOVES = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -25, PageUp: 25, Home: -Infinity, End: Infinity };

// A pair is one point: the score of the output that people rejected, against that of the one they preferred.
function pointsOf(set, score, aspect) {
  const [values, human] = [set.scores[score], set.human[aspect]];
  const all = set.is_pairs
    ? human.flatMap((won, n) => (won ? [{ n, x: values[n ^ 1], y: values[n] }] : []))
    : human.map((y, n) => ({ n, x: values[n], y, system: set.systems[n] }));
  return all.filter(({ x, y }) => x !== null && y !== null).sort((a, b) => a.x - b.x);
}

function systemMeans(points) {
  const bySystem = Map.groupBy(points.filter(({ system }) => system), ({ system }) => system);
  return [...bySystem].map(([system, own]) => ({ system, x: mean(own.map(({ x }) => x)), y: mean(own.map(({ y }) => y)) }));
}

// Draws the figure, and returns its points with their places in the drawing.
function plot(section, set, score, aspect) {
  const points = pointsOf(set, score, aspect);
  const both = points.flatMap(({ x, y }) => [x, y]);
  const x = axis(set.is_pairs ? both : points.map((point) => point.x), FRAME.left, FRAME.right);
  const y = axis(set.is_pairs ? both : points.map((point) => point.y), FRAME.bottom, FRAME.top);
  const titles = set.is_pairs ? ["The rejected output", "The preferred output"] : [score, `People: ${aspect}`];
  const place = (point) => ({ cx: x.at(point.x), cy: y.at(point.y) });
  const [least, most] = [x.ticks[0], x.ticks.at(-1)];
  const means = systemMeans(points);
  section.querySelector("svg").replaceChildren(
    ...frame(x, y, titles),
    ...(set.is_pairs ? [shape("path", { class: "frame", d: `M${x.at(least)} ${y.at(least)}L${x.at(most)} ${y.at(most)}` })] : []),
    shape("g", { class: "outputs" }, points.map((point) => shape("circle", { ...place(point), r: 2.5 }))),
    ...means.map((point) => shape("circle", { ...place(point), r: 5, class: "mean" }, shape("title", {}, point.system))),
    shape("circle", { class: "picked", r: 0 }),
  );
  const legend = set.is_pairs ? "Above the line it agrees with people." : means.length ? "Rings are the systems' means." : "";
  section.querySelector("figcaption").textContent = `${score} and ${aspect}: ${points.length} points. ${legend}`;
  section.querySelector(".facts").replaceChildren(...definitions(set.facts[score][aspect]).children);
  return points.map((point) => ({ ...point, ...place(point) }));
}

function pointText(set, point, score, aspect) {
  const text = (title, n, key) => set.outputs?.[n][key] !== undefined && [title, element("pre", set.texts[set.outputs[n][key]])];
  const rows = set.is_pairs
    ? [[score, `${short(point.y)} preferred, ${short(point.x)} rejected`], text("Preferred", point.n, "output"), text("Rejected", point.n ^ 1, "output")]
    : [[score, short(point.x)], [`People: ${aspect}`, short(point.y)], point.system && ["System", point.system], text("Output", point.n, "output")];
  return definitions([["Id", set.ids[point.n]], ...rows, text("Source", point.n, "source"), text("Context", point.n, "context")]);
}

// Makes one set's section answer to the mouse and the keys, and returns the function that follows the address.
function watch(section, index) {
  const [set, svg, figures] = [data.sets[index], section.querySelector("svg"), [...section.querySelectorAll("table button")]];
  const [scoreKey, aspectKey, pointKey] = ["score", "aspect", "point"].map((key) => key + index);
  const scoreOf = (figure) => figure.closest("tr").dataset.system;
  let [plotted, points, picked] = [null, [], -1];
  const pick = (point, settings) => point && go({ [pointKey]: set.ids[point.n] }, settings);

  for (const figure of figures) {
    figure.onclick = async () => {
      await go({ [scoreKey]: scoreOf(figure), [aspectKey]: figure.dataset.aspect, [pointKey]: "" });
      svg.parentElement.scrollIntoView({ block: "nearest" });
      svg.focus({ preventScroll: true });
    };
  }
  svg.onclick = async ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distance = (point) => Math.hypot(point.cx - x, point.cy - y);
    await pick(points.reduce((best, point) => (distance(point) < distance(best) ? point : best), points[0]));
    section.querySelector(".point dd")?.scrollIntoView({ block: "nearest" });
  };
  svg.onkeydown = (event) => {
    if (event.key === "Escape") plotted.focus();
    if (!(event.key in MOVES) || event.altKey) return;
    event.preventDefault();
    pick(points[Math.min(points.length - 1, Math.max(0, picked + MOVES[event.key]))], { replace: true });
  };

  return (address) => {
    const isNamed = (each) => scoreOf(each) === address.get(scoreKey) && each.dataset.aspect === address.get(aspectKey);
    const figure = figures.find(isNamed) ?? figures[0];
    const [score, aspect] = [scoreOf(figure), figure.dataset.aspect];
    if (figure !== plotted) [plotted, points] = [figure, plot(section, set, score, aspect)];
    for (const each of figures) each.ariaPressed = each === figure;
    picked = points.findIndex(({ n }) => set.ids[n] === address.get(pointKey));
    const point = points[picked];
    withAttributes(svg.querySelector(".picked"), point ? { cx: point.cx, cy: point.cy, r: 7 } : { r: 0 });
    section.querySelector(".point").replaceChildren(...(point ? [pointText(set, point, score, aspect)] : []));
  };
}

views.set("agreement", () => {
  const followers = [...firstView.querySelectorAll("section")].map(watch);
  return { node: firstView, title: "Agreement with people", update: (address) => followers.forEach((follow) => follow(address)) };
});
