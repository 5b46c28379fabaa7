// Rules as sentences, each with the number of files that it matched.

import { field, openDialog, select, setOptions, suggestions, textInput } from "./dialog.js";
import { button, byId, cardHeader, counted, fill, h, iconButton, value } from "./dom.js";
import { NO_FILTER, edit, editNow, show, state } from "./store.js";
import { goToLine } from "./text.js";

const ACTIONS = {
  set: "Set a tag",
  remove: "Remove a tag",
  fail: "Reject the file",
  drop: "Leave the file out",
};
const FILE_KINDS = ["Report", "Raw data", "Image", "Print job"];
const LEVELS = {
  job: "The whole file",
  group: "Each group",
  document: "Each document",
  datapage: "Each page or row",
};

export function drawRules({ form }) {
  fill(
    byId("rules"),
    cardHeader(
      "Rules",
      "",
      button("Add rule", () => askForRule(form)),
    ),
    form.rules.length
      ? h(
          "ol.entries",
          form.rules.map((rule, place) => drawRule(form, rule, place)),
        )
      : h("p.empty", "For example: when the type is .pdf, call it Report."),
  );
}

function drawRule(form, rule, place) {
  const { stage, index } = rule;
  const seen = form.text;
  const chosen = String(state.look.rule) === String(rule.key);
  const open = () => (rule.sentence ? askForRule(form, rule) : goToLine(rule.line));
  return h(
    "li",
    h(
      "button.sentence",
      { key: `rule ${place}`, onclick: open },
      rule.level !== "job" && `${LEVELS[rule.level]}: `,
      rule.sentence ? inWords(form, rule.sentence) : asWritten(rule),
    ),
    button(
      counted(rule.files, "file"),
      () => show({ ...NO_FILTER, rule: chosen ? null : rule.key }),
      { key: `matches ${place}`, title: "Show only these files", "aria-pressed": chosen },
      rule.files ? "count" : "count.none",
    ),
    iconButton(
      "↑",
      `Move rule ${place + 1} up`,
      () => editNow("SwapRules", { stage, index: index - 1, seen }),
      index === 0,
    ),
    iconButton("×", `Remove rule ${place + 1}`, () =>
      editNow("RemoveRule", { stage, index, seen }),
    ),
  );
}

/** A rule that says more than the dialog can. */
function asWritten({ when, sets, rest }) {
  const parts = [
    when && ["When ", value(when)],
    ...sets.map(([tag, text]) => ["set ", h("b", tag), " to ", value(text)]),
    rest && value(rest),
  ];
  return parts.filter(Boolean).map((part, place) => [place > 0 && ", ", part]);
}

function inWords(form, { condition, action }) {
  const label = (name) =>
    h("b", form.subjects.find((subject) => subject.name === name)?.label ?? name);
  const when = condition
    ? [
        "When ",
        label(condition.tag),
        ` ${condition.operator}`,
        condition.value && [" ", value(condition.value)],
        ", ",
      ]
    : "Always ";
  const then = {
    set: () => ["set ", label(action.tag), " to ", value(action.value)],
    remove: () => ["remove ", label(action.tag)],
    fail: () => ["reject the file: ", value(action.value)],
    drop: () => "leave the file out",
  };
  return [when, then[action.kind]()];
}

function askForRule(form, rule) {
  const { condition, action } = rule?.sentence ?? {};
  const subjectNamed = (name) => form.subjects.find((subject) => subject.name === name);
  const tags = form.subjects.filter((subject) => subject.is_tag).map(({ name }) => name);
  const subjects = [...form.subjects.map(({ name, label }) => [name, label]), ["", "always"]];
  const subject = select(subjects, rule ? (condition?.tag ?? "") : form.path.taken.at(-1)?.name);
  const operator = select([[condition?.operator ?? "is", ""]]);
  const compared = textInput(condition?.value);
  const kind = select(Object.entries(ACTIONS), action?.kind);
  const target = textInput(action?.tag ?? (tags.includes(subject.value) ? subject.value : ""));
  const result = textInput(action?.value);
  const reason = textInput(action?.kind === "fail" ? action.value : "");
  const level = select(Object.entries(LEVELS), "job");
  const [comparedIdeas, resultIdeas] = [h("div"), h("div")];
  const fields = {
    operator: field("Comparison", operator),
    compared: field("Value", compared, comparedIdeas),
    target: field("Tag", target, suggestions("Your tags", tags, target)),
    result: field("To", result, resultIdeas),
    reason: field("Reason", reason),
  };

  function update() {
    const chosen = subjectNamed(subject.value);
    if (chosen && document.activeElement !== operator)
      setOptions(
        operator,
        chosen.operators.map((name) => [name, name]),
      );
    const several = (old, text) =>
      operator.value === "is one of" && old ? `${old}, ${text}` : text;
    fill(comparedIdeas, suggestions("Seen", chosen?.values ?? [], compared, several));
    const known = (subjectNamed(target.value)?.values ?? []).filter(
      (text) => !text.startsWith("."),
    );
    const isExtension = form.path.pieces.some(
      (piece) => piece.kind === "extension" && piece.tags.includes(target.value),
    );
    fill(
      resultIdeas,
      suggestions("Such as", [...new Set([...known, ...(isExtension ? FILE_KINDS : [])])], result),
    );
    fields.operator.hidden = !chosen;
    fields.compared.hidden = !chosen || operator.value.startsWith("has ");
    fields.target.hidden = !["set", "remove"].includes(kind.value);
    fields.result.hidden = kind.value !== "set";
    fields.reason.hidden = kind.value !== "fail";
  }

  // Most rules change the tag that they test, so the one follows the other until it is chosen.
  let follows = !rule;
  subject.oninput = () => {
    if (follows) target.value = tags.includes(subject.value) ? subject.value : "";
    update();
  };
  target.oninput = () => {
    follows = false;
    update();
  };
  operator.oninput = kind.oninput = update;
  update();
  openDialog({
    title: rule ? "Change the rule" : "Add a rule",
    body: [
      !rule && form.has_tree && field("For", level),
      h(
        "fieldset",
        { "aria-label": "Condition" },
        h("div.row", field("When", subject), fields.operator),
        fields.compared,
      ),
      h(
        "fieldset",
        { "aria-label": "Action" },
        field("Then", kind),
        fields.target,
        fields.result,
        fields.reason,
      ),
    ],
    submit: "Apply",
    onSubmit: () =>
      edit("SetRule", {
        stage: rule?.stage,
        index: rule?.index,
        seen: rule && form.text,
        level: level.value,
        rule: {
          condition: subject.value
            ? { tag: subject.value, operator: operator.value, value: compared.value }
            : null,
          action: {
            kind: kind.value,
            tag: target.value,
            value: (kind.value === "fail" ? reason : result).value,
          },
        },
      }),
  });
}
