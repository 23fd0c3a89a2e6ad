// Two runs of one task side by side.

// As in `compare`, equal fingerprints vouch for the samples. Otherwise an id must have the same data row in both.
function pairedSamples([first, second]) {
  const key = (run, index) => JSON.stringify([run.samples[index].id, first.fingerprint !== second.fingerprint && run.rows[index]]);
  const theirs = new Map(second.samples.map((sample, index) => [key(second, index), sample]));
  return first.samples.map((sample, index) => [sample, theirs.get(key(first, index))]).filter(([, other]) => other);
}

function differenceRow(runs, score) {
  const other = scoreOf(runs[1], score.name);
  const isComparable = other?.signature === score.signature && score.value !== null && other.value !== null;
  return [scoreTitle(score), estimate(score), other ? estimate(other) : "–", isComparable ? signed(score.value - other.value) : "not comparable"];
}

views.set("pair", async (address) => {
  const runs = await Promise.all([address.get("run"), address.get("other")].map(openRun));
  const names = runs.map((run) => (runs[0].label === runs[1].label ? `${run.label}, ${dateText(run)}` : run.label));
  runs.forEach((run, side) => (run.label = `${["First", "Second"][side]}: ${names[side]}`));
  const items = pairedSamples(runs);
  const [samples, changes] = [sampleList(runs, items), withAttributes(element("p"), { id: "changes" })];
  const isAlike = runs[0].fingerprint === runs[1].fingerprint;
  const title = `${names[0]} against ${names[1]} on ${runs[0].task}`;
  const node = element(
    "div",
    element("h1", title),
    runs.map((run) => element("p.note", link(run.label, { view: "run", run: run.id }), ` · ${[run.setting, run.note].filter(Boolean).join(" · ")}`)),
    !isAlike && element("p.warning", `The runs differ in their data, prompts or settings. They share ${counted(items.length, "sample")}.`),
    table(["Score", "First", "Second", "Difference"], runs[0].scores.map((score) => differenceRow(runs, score))),
    changes,
    element("p.note", "This command tests whether the difference is more than chance:"),
    command(`harness compare ${runs[0].path} ${runs[1].path}${isAlike ? "" : " --shared-samples"}`),
    samples.node,
  );
  function update(current) {
    const score = samples.update(current);
    const [gained, lost] = [1, -1].map((sign) => items.filter((item) => sign * gainOn(item, score) > 0).length);
    // Another prompt can be compared sample by sample, but another metric cannot.
    const [ours, theirs] = runs.map((run) => scoreOf(run, score.name)?.signature.replace(/\|task:\w+$/, ""));
    if (ours !== theirs) return (changes.textContent = `The runs measure ${score.name} in different ways, so their samples' scores do not compare.`);
    changes.textContent = score.name ? `In ${score.name}, the first is better on ${counted(gained, "sample")} and worse on ${lost}.` : "";
  }
  return { node, title, update };
});
