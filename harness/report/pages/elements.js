// The pieces that all views are made of.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// `tag` may end in classes, as "p.note" does. Strings become text nodes, so no data is ever read as markup.
function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  if (classes.length) made.className = classes.join(" ");
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

function withAttributes(made, attributes) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

const button = (text, onclick) => Object.assign(element("button", text), { type: "button", onclick });
const fold = (title, ...children) => element("details", element("summary", title), children);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function definitions(pairs) {
  const rows = pairs.filter(Boolean).map(([term, ...description]) => [element("dt", term), element("dd", description)]);
  return element("dl", rows);
}

// On a narrow screen each row becomes a card, on which a cell is labelled with its column's title.
function table(titles, rows) {
  const head = element("tr", titles.map((title) => withAttributes(element("th", title), { scope: "col" })));
  const cell = (content, column) =>
    withAttributes(element(column ? "td" : "th", content), column ? { "data-title": titles[column] } : { scope: "row" });
  const body = element("tbody", rows.map((cells) => element("tr", cells.map(cell))));
  return element("div.scroll", element("table.cards", element("thead", head), body));
}

// As in the terminal's tables.
function number(value) {
  if (value === null || value === undefined) return "–";
  return value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7) ? value.toFixed(4) : value.toExponential(3);
}

const short = (value, digits = 5) => (typeof value === "number" ? String(Number(value.toPrecision(digits))) : "–");
const signed = (value) => (value > 0 ? "+" : "") + number(value);
const interval = ({ low, high }) => `[${number(low)}, ${number(high)}]`;
const estimate = (score) => [element("span.value", number(score.value)), " ", element("span.range", interval(score))];
const size = ({ n, missing }) => (missing ? `${n} (${missing} missing)` : String(n));

function command(text) {
  const [line, status] = [element("pre", text), withAttributes(element("span.note"), { role: "status" })];
  async function copy() {
    getSelection().selectAllChildren(line);
    try {
      await navigator.clipboard.writeText(text);
      status.textContent = "Copied";
    } catch {
      // A page that is published without HTTPS has no clipboard.
      status.textContent = "Selected. Press Ctrl+C to copy it.";
    }
  }
  return element("div.command", line, button("Copy", copy), status);
}
