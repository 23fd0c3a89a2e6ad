// The frame and axes that the charts share.

const FRAME = { left: 74, right: 470, top: 10, bottom: 315 };

function shape(tag, attributes, ...children) {
  const made = withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

function axis(values, from, to) {
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), values[0] ?? 0));
  const at = (value) => from + (to - from) * (most > least ? 0.04 + (0.92 * (value - least)) / (most - least) : 0.5);
  return { at, ticks: [...new Set([least, (least + most) / 2, most])], text: (tick) => short(tick, 3) };
}

function frame(x, y, titles) {
  return [
    shape("path", { class: "frame", d: `M${FRAME.left} ${FRAME.top}V${FRAME.bottom}H${FRAME.right}` }),
    ...x.ticks.map((tick) => shape("text", { x: x.at(tick), y: FRAME.bottom + 17 }, x.text(tick))),
    ...y.ticks.map((tick) => shape("text", { x: FRAME.left - 6, y: y.at(tick) + 4, class: "side" }, y.text(tick))),
    shape("text", { x: 272, y: 354 }, titles[0]),
    shape("text", { transform: "translate(13 162) rotate(-90)" }, titles[1]),
  ];
}
