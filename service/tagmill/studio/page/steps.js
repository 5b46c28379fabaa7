// The chosen file's trace: what each step did, the tree after it, and what would be published.

import { hint } from "./dialog.js";
import { button, byId, cardHeader, counted, fill, h, prose, value } from "./dom.js";
import { drawSequences, drawTree } from "./tree.js";

const NAMES = {
  read: "Read the file",
  extract: "Tags from the path",
  rules: "Rules",
  lookup: "Look up",
  filter: "Filter",
  sort: "Sort",
  levels: "Regroup",
  sequence: "Split",
  template: "Check",
  clean: "Clean",
};
const STATUSES = { passed_over: "This step did not apply", dropped: "The file was left out here" };

// The step stays chosen while the configuration changes, so that an edit's effect can be watched.
const chosen = { step: null, event: 0, path: null };

export function drawSteps(details) {
  const section = byId("steps");
  section.hidden = !details?.path;
  if (section.hidden) return;
  if (details.path !== chosen.path)
    Object.assign(chosen, { step: null, event: 0, path: details.path });
  const choose = (choice) => () => {
    Object.assign(chosen, choice);
    drawSteps(details);
  };
  const header = cardHeader("Step by step", value(details.path));
  const { file } = details;
  if (!file)
    return fill(
      section,
      header,
      h(
        "p.notice.warn",
        prose(details.problem || details.withheld || details.failure?.message || ""),
      ),
    );
  if (chosen.event >= details.events.length) chosen.event = 0;
  const steps = file.steps.filter(
    (step) => step.sequence === null || step.sequence === chosen.event || step.problem,
  );
  const shown = chosen.step !== null && chosen.step < steps.length ? chosen.step : null;
  const tab = (label, step, failed) =>
    button(
      label,
      choose({ step }),
      { key: `step ${step}`, "aria-pressed": step === shown },
      failed ? "bad" : "",
    );
  fill(
    section,
    header,
    h(
      "div.steps",
      h(
        "div.step-list",
        { role: "group", "aria-label": "Steps" },
        steps.map((step, place) =>
          tab((step.stage === step.type && NAMES[step.type]) || step.stage, place, step.problem),
        ),
        tab("Result", null, details.failure),
      ),
      h(
        "div.scroll.step",
        { key: `detail ${shown}`, tabIndex: 0 },
        shown === null ? drawResult(details, choose) : drawStep(file, steps, shown),
      ),
    ),
  );
}

function drawStep(file, steps, place) {
  const step = steps[place];
  const tree = steps.slice(0, place + 1).findLast((earlier) => earlier.tree)?.tree ?? file.arrived;
  const hasTree = tree?.children.length > 0;
  const split = step.type === "sequence" && file.sequences.length > 0;
  return [
    step.problem && h("p.notice.bad", prose(step.problem.message)),
    STATUSES[step.status] &&
      hint(STATUSES[step.status], step.when && [": ", value(step.when)], "."),
    step.sequence !== null && hint(`For event ${step.sequence + 1}.`),
    step.missed && drawMissed(step.missed),
    split && drawSequences(file),
    hasTree && (step.sequence === null || step.tree) && drawTree(tree),
    step.changes.length > 0 && drawChanges(step, hasTree),
    step.status === "ran" &&
      !step.changes.length &&
      !step.tree &&
      !split &&
      hint("This step changed nothing."),
  ];
}

function missedNotice({ tags, pages }, whereToLook) {
  const found = `${tags.join(" and ")} ${tags.length === 1 ? "was" : "were"} found on no page.`;
  return h("p.notice.warn", `${found} ${pages.length ? whereToLook : "No page has any text."}`);
}

const drawMissed = (missed) => [
  missedNotice(missed, "This is the text that was searched:"),
  missed.pages.map(({ number, lines, more_lines }) => [
    h("b", `Page ${number}`),
    h("pre.event", lines.join("\n")),
    more_lines > 0 && hint(`and ${counted(more_lines, "more line")}`),
  ]),
];

function drawChanges({ changes, more_changes }, hasTree) {
  const list = h(
    "ul.changes",
    changes.map(({ node, tag, old, new: now, new_name }) =>
      h(
        "li",
        node !== "job" &&
          h(
            "span.hint",
            node.replace(/^(group|document) (\d+)/, (_, level, index) => `${level} ${+index + 1}`),
          ),
        h("b", tag, new_name && ` → ${new_name}`),
        h(
          "span.change",
          old !== null && [h("del", value(old)), " → "],
          h("ins", now === null ? "removed" : value(now)),
        ),
      ),
    ),
    more_changes > 0 && h("li.hint", `and ${counted(more_changes, "more change")}`),
  );
  return hasTree
    ? h("details", h("summary", counted(changes.length + more_changes, "tag change")), list)
    : list;
}

function drawResult({ file, failure, events, more_events }, choose) {
  const untaken = !file.pipeline && file.verdicts.length > 0;
  const { event } = chosen;
  const missed = file.steps.find((step) => step.missed)?.missed;
  return [
    failure && h("p.notice.bad", untaken ? "No pipeline takes this file." : prose(failure.message)),
    missed && missedNotice(missed, `“${NAMES.read}” shows the text that was searched.`),
    file.skipped && h("p.notice.warn", prose(`Skipped: ${file.skipped}.`)),
    untaken &&
      h(
        "ul.changes",
        file.verdicts.map(({ pipeline, reason }) => h("li", h("b", pipeline), prose(reason))),
      ),
    events.length === 1 && hint("This is the event as it would be published."),
    events.length > 1 &&
      h(
        "div.suggestions",
        h("span", `${counted(events.length + more_events, "event")} would be published`),
        events.map((_, place) =>
          button(
            `${place + 1}`,
            choose({ event: place }),
            { "aria-label": `Event ${place + 1}`, "aria-pressed": place === event },
            "chip",
          ),
        ),
      ),
    events.length > 0 && h("pre.event", events[event]),
  ];
}
