// One sample's card: its question, and what one run or two made of it.

const OPEN_ITEMS = 4;
const ROLES = { system: "System", user: "User", assistant: "Model", tool: "Tool" };

// Search covers and highlights the `own` texts, which are all but the shots and the system turn.
const own = (text) => element("pre.own", text === "" ? element("i", "(empty)") : String(text));
const words = (key) => key.replaceAll("_", " ");
const flagsOf = (sample) => [sample.flags ?? [], Object.values(sample.metric_flags ?? {})].flat(2);

function callText(call) {
  const { name, arguments: given } = call.function ?? call;
  return `${name}(${typeof given === "string" ? given : JSON.stringify(given)})`;
}

// A metric's details are any JSON, such as a judge's explanation or a failed test's input and output.
function nested(value) {
  if (value === null || typeof value !== "object") return own(typeof value === "number" ? short(value) : (value ?? "–"));
  if (!Array.isArray(value)) return definitions(Object.entries(value).map(([key, part]) => [words(key), nested(part)]));
  if (value.every((part) => typeof part === "number" || typeof part === "boolean")) return own(value.join(", ") || "none");
  const [parts, rest] = [value.map(nested), value.length - OPEN_ITEMS];
  return rest > 1 ? [parts.slice(0, OPEN_ITEMS), fold(`${rest} more`, parts.slice(OPEN_ITEMS))] : parts;
}

function turnRow({ role, content, tool_calls: calls = [] }) {
  if (role === "system") return [ROLES.system, fold("System turn", element("pre", content))];
  return [ROLES[role], content && own(content), calls.map((call) => own(callText(call)))];
}

// The turns before the model's first reply are the question. They are the same in every draw and run.
function openingTurns(sample) {
  const turns = sample.replies?.find((reply) => reply.turns)?.turns ?? [];
  return turns.slice(0, turns.findIndex((turn) => turn.role === "user") + 1);
}

function questionRows(sample, run) {
  const turns = openingTurns(sample);
  const shots = sample.shots?.map((index) => run.paragraphs[index]).join("");
  return [
    sample.question && ["Question", own(sample.question), shots && fold("Instruction and shots", element("pre", shots))],
    ...[...turns.slice(-1), ...turns.slice(0, -1)].map(turnRow),
    sample.source && ["Source", own(sample.source)],
    sample.context && ["Context", own(sample.context)],
    sample.text && ["Text", own(sample.text)],
    sample.references && !sample.choices && ["Reference", sample.references.map(own)],
    sample.tools && ["Tools", fold(counted(sample.tools.length, "function"), sample.tools.map((each) => own(JSON.stringify(each))))],
    sample.tests && ["Tests", fold("Source of the tests", own(sample.tests))],
  ];
}

function choiceRow(sample, score) {
  const chosen = sample.chosen[/_norm\b/.test(score) ? "normalised" : "plain"];
  const line = (text, index) => {
    const isTrue = sample.answers?.includes(index);
    const marks = [index === chosen && element(isTrue ? "b.wins" : "b.loses", "chosen"), isTrue && element("b.wins", "true")];
    const likelihood = sample.loglikelihoods && element("span.range", short(sample.loglikelihoods[index]));
    return element("li", own(text), element("span.marks", marks, likelihood));
  };
  return ["Choices", element("ol.choices", sample.choices.map(line))];
}

function replyRows(reply, skippedTurns) {
  if (reply.failed) return [["Reply", element("i", "The request failed.")]];
  const thinking = reply.thinking && fold(reply.text || reply.calls ? "Thinking" : "Thinking, with no answer after it", own(reply.thinking));
  return [
    ...(reply.turns ?? []).slice(skippedTurns).map(turnRow),
    (reply.text || reply.thinking || !reply.calls) && ["Reply", thinking, (reply.text || !reply.thinking) && own(reply.text)],
    reply.calls && ["Tool calls", reply.calls.map((call) => own(callText(call)))],
    reply.extracted !== undefined && ["Extracted", own(reply.extracted)],
  ];
}

function answerRows(sample, score) {
  const [first, ...others] = (sample.replies ?? []).map((reply) => replyRows(reply, openingTurns(sample).length));
  const draws = others.map((rows, index) => [element("h4", `Draw ${index + 2}`), definitions(rows)]);
  return [
    sample.choices && choiceRow(sample, score),
    sample.loglikelihoods && !sample.choices && ["Log-likelihood", short(sample.loglikelihoods[0])],
    ...(first ?? []),
    others.length && ["Other draws", fold(counted(others.length, "more draw"), draws)],
    sample.error && ["Error", own(sample.error)],
    ...Object.entries(sample.details ?? {}).map(([metric, details]) => [metric, nested(details)]),
  ];
}

function outcomeLine(sample, verdict) {
  const scores = Object.entries(sample.scores ?? {}).map(([name, value]) => element("span", `${name} ${short(value)}`));
  const kind = { right: "b.wins", wrong: "b.loses", missing: "b" }[verdict];
  return element("p.outcome", kind && element(kind, verdict), scores, flagsOf(sample).map((flag) => element("span.flag", words(flag))));
}

// `samples` holds the sample once for each of `runs`. A question that they share is shown once.
function card(samples, runs, score, verdicts, permalink) {
  const asked = samples.map((sample) => JSON.stringify([sample.question, openingTurns(sample), sample.references]));
  const isShared = asked.every((each) => each === asked[0]);
  const outcomes = samples.map((sample, side) => outcomeLine(sample, verdicts[side]));
  const answers = samples.map((sample, side) => [...(isShared ? [] : questionRows(sample, runs[side])), ...answerRows(sample, score)]);
  const title = element("h3", permalink, samples[0].group && element("small", samples[0].group));
  const question = isShared ? questionRows(samples[0], runs[0]) : [];
  if (runs.length === 1) return element("article", title, outcomes[0], definitions([...question, ...answers[0]]));
  const side = (run, index) => element("section", element("h4", run.label), outcomes[index], definitions(answers[index]));
  return element("article", title, definitions(question), element("div.sides", runs.map(side)));
}

function stringsIn(value) {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [];
}

function ownText(sample) {
  const replies = (sample.replies ?? []).map(({ turns = [], calls = [], ...texts }) => [
    turns.filter((turn) => turn.role !== "system").map((turn) => [turn.content, turn.tool_calls?.map(callText)]),
    calls.map(callText),
    texts,
  ]);
  const { id, question, source, context, text, references, choices, tests, error, details } = sample;
  sample.searched ??= stringsIn([id, question, source, context, text, references, choices, tests, error, details, replies]).join("\n");
  return sample.searched;
}

// Marks each match, and opens the folds that hide one.
function highlight(article, pattern) {
  for (const block of article.querySelectorAll(".own, h3 a")) {
    const parts = block.firstElementChild ? [] : block.textContent.split(pattern);
    if (parts.length < 2) continue;
    block.replaceChildren(element("span", parts.map((part, index) => (index % 2 ? element("mark", part) : part))));
    for (let each = block.closest("details"); each; each = each.parentElement.closest("details")) each.open = true;
    block.scrollTop = Math.max(0, block.querySelector("mark").offsetTop - 40);
  }
}
