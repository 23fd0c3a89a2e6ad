// One run: its scores, how it was made, and its samples.

const loadedRuns = new Map();
const tagText = (run) => run.tags.map(([key, value]) => `${key}=${value}`).join(", ");
const dateText = (run) => run.started.slice(0, 19).replace("T", " ");
const runLabel = (run) => [run.system, tagText(run)].filter(Boolean).join(", ");

// A site's file for each run calls this.
function runLoaded(id, details) {
  loadedRuns.set(id, details);
}

async function openRun(id) {
  const summary = data.details ? data.runs[0] : data.runs.find((run) => run.id === id);
  if (!summary) throw new Error("This site has no such run. It may have been deleted.");
  if (!(data.details || loadedRuns.has(id))) {
    document.querySelector("main").replaceChildren(withAttributes(element("p.note", "Loading the samples…"), { role: "status" }));
    await new Promise((onload, fail) => {
      const onerror = () => fail(new Error(`The file runs/${id}.js cannot be loaded. Has the server stopped?`));
      document.head.append(Object.assign(element("script"), { src: `runs/${id}.js`, onload, onerror }));
    });
  }
  const details = data.details ?? loadedRuns.get(id);
  if (details.error) throw new Error(details.error);
  return { ...summary, ...details, label: runLabel(summary) };
}

function scoreTitle(score) {
  return [score.name, !score.higher_is_better && element("small", "lower is better")];
}

function groupTable(run, name, address) {
  const row = ([group, scores]) => [link(group, { group, sample: "", shown: "" }, address), estimate(scores[name]), size(scores[name])];
  return table(["Group", name, "n"], run.groups.filter(([, scores]) => scores[name]).map(row));
}

function compareMenu(run) {
  const others = data.runs.filter((each) => each.task === run.task && each.id !== run.id).reverse();
  const option = (each) => new Option([runLabel(each), each.setting, dateText(each)].filter(Boolean).join(" · "), each.id);
  const select = withAttributes(element("select", others.map(option)), { "aria-label": "Another run" });
  const open = element("a", "Compare side by side");
  select.onchange = () => (open.href = addressWith({ view: "pair", run: run.id, other: select.value }, ""));
  select.onchange();
  return others.length > 0 && element("div.controls", select, open);
}

views.set("run", async (address) => {
  const run = await openRun(address.get("run"));
  const samples = sampleList([run], run.samples.map((sample) => [sample]));
  const [title, groups] = [`${run.system} on ${run.task}`, element("div")];
  const node = element(
    "div",
    element("h1", title),
    element("p.note", [run.setting, tagText(run), dateText(run), run.note].filter(Boolean).join(" · ")),
    run.warnings.map((warning) => element("p.warning", warning)),
    table(["Score", "Value and 95% interval", "n"], run.scores.map((score) => [scoreTitle(score), estimate(score), size(score)])),
    run.groups.length > 0 && fold(counted(run.groups.length, "group"), groups),
    fold("How it was made", definitions(run.facts), command(`harness reproduce ${run.path}`)),
    compareMenu(run),
    samples.node,
  );
  let grouped = null;
  function update(current) {
    const { name } = samples.update(current);
    // The links keep the score alone, so that the table need not be rebuilt, and keeps the keyboard's focus.
    const base = addressWith({ view: current.get("view"), run: current.get("run"), score: current.get("score") }, "").slice(1);
    if (name !== grouped) groups.replaceChildren(groupTable(run, (grouped = name), base));
  }
  return { node, title, update };
});
