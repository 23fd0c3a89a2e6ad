"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// Strings become text nodes, so nothing in the data is ever read as markup.
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function definitions(pairs) {
  return pairs.flatMap(([term, ...description]) => [element("dt", term), element("dd", ...description)]);
}
