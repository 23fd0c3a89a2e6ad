// All state lives in the address, after its `#`. A control changes the address, and the view then follows it.

// Each view is a function of the address that returns {node, title, update}. `update` is called for every change.
const views = new Map();
const firstView = document.getElementById("first-view");
const VIEW_KEYS = ["view", "run", "other"];
let shown = { key: null };

const currentAddress = () => new URLSearchParams(location.hash.slice(1));

// An empty value removes its key.
function addressWith(changes, base = currentAddress()) {
  const address = new URLSearchParams(base);
  for (const [key, value] of Object.entries(changes)) value ? address.set(key, value) : address.delete(key);
  return `#${address}`;
}

const link = (text, keys, base = "") => Object.assign(element("a", text), { href: addressWith(keys, base) });

// Typing and arrow keys `replace` the address, so that Back does not undo them one by one.
function go(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", addressWith(changes));
  return render();
}

async function render({ isNew = false } = {}) {
  const address = currentAddress();
  const name = address.get("view") ?? data.home;
  const key = JSON.stringify(VIEW_KEYS.map((each) => address.get(each)));
  if (key !== shown.key) {
    const opening = (shown = { key });
    const view = await openView(name, address);
    if (shown !== opening) return;
    Object.assign(shown, view);
    document.title = view.title;
    document.querySelector("dialog[open]")?.close();
    document.querySelector("main").replaceChildren(view.node);
    for (const each of document.querySelectorAll("nav a")) each.ariaCurrent = each.dataset.view === name ? "page" : null;
    if (isNew) {
      scrollTo(0, 0);
      withAttributes(view.node.querySelector("h1"), { tabindex: -1 }).focus({ preventScroll: true });
    }
  }
  shown.update?.(currentAddress());
  // A link that was followed within a view may have gone with the list that held it.
  if (isNew && document.activeElement === document.body) document.querySelector("article a")?.focus();
}

async function openView(name, address) {
  try {
    if (!views.has(name)) throw new Error("This page has no such view.");
    return await views.get(name)(address);
  } catch (error) {
    const node = element("div", element("h1", "Cannot show this"), element("p.warning", error.message));
    return { node, title: "Cannot show this" };
  }
}

// The controls below write their key to the address. `follow` sets them from it, as Back and reload need.
function searchBox(label, key, resets = {}) {
  const box = withAttributes(element("input"), { type: "search", placeholder: label, "aria-label": label, autocomplete: "off" });
  box.oninput = () => go({ [key]: box.value, ...resets }, { replace: true });
  return Object.assign(box, { follow: (address) => (box.value = address.get(key) ?? "") });
}

// Each option is [value, text], and the first is the default. A menu with no other option is hidden.
function menu(label, key, options, resets = {}) {
  const select = withAttributes(element("select"), { "aria-label": label, autocomplete: "off" });
  select.onchange = () => go({ [key]: select.selectedIndex ? select.value : "", ...resets });
  select.follow = (address, current = options) => {
    if (select.listed !== JSON.stringify(current)) select.replaceChildren(...current.map(([value, text]) => new Option(text, value)));
    select.listed = JSON.stringify(current);
    select.hidden = current.length < 2;
    select.selectedIndex = Math.max(0, current.findIndex(([value]) => value === address.get(key)));
    return select.value;
  };
  return select;
}

function start() {
  document.addEventListener("click", (event) => {
    const target = event.target.closest('a[href^="#"]');
    if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", target.getAttribute("href"));
    render({ isNew: true });
  });
  addEventListener("popstate", () => render());
  render();
}
