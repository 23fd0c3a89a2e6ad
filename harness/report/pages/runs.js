// The list of all runs, the newest first. A leaderboard shows only one for each system and task.

const RUNS_AT_ONCE = 200;

views.set("runs", () => {
  const [search, list] = [searchBox("Filter runs", "filter", { shown: "" }), element("div")];
  const count = withAttributes(element("span.note"), { "aria-live": "polite" });
  const more = button("Show more", () => go({ shown: list.querySelectorAll("tbody tr").length + RUNS_AT_ONCE }, { replace: true }));
  const row = (run) => {
    const score = scoreOf(run, run.main);
    const value = score ? [estimate(score), element("small", score.name)] : "–";
    return [link(`${run.system} on ${run.task}`, { view: "run", run: run.id }), value, run.setting, tagText(run), dateText(run)];
  };
  function update(address) {
    const wanted = search.follow(address).toLowerCase().split(/\s+/);
    const text = (run) => [run.system, run.task, run.setting, tagText(run), dateText(run)].join(" ").toLowerCase();
    const chosen = data.runs.filter((run) => wanted.every((word) => text(run).includes(word))).reverse();
    const most = Number(address.get("shown")) || RUNS_AT_ONCE;
    list.replaceChildren(table(["Run", "Main score", "Setting", "Tags", "Started (UTC)"], chosen.slice(0, most).map(row)));
    count.textContent = `${chosen.length} of ${counted(data.runs.length, "run")}`;
    more.hidden = chosen.length <= most;
  }
  return { node: element("div", element("h1", "Runs"), element("div.controls", search, count), list, more), title: "Runs", update };
});
