// Cleaners, each with texts from the files as it gets them and as it leaves them.

import { field, hint, openDialog, select, textInput } from "./dialog.js";
import { button, byId, cardHeader, fill, h, iconButton, value } from "./dom.js";
import { ask, edit, editNow, state } from "./store.js";

const KINDS = {
  text: "Replace some text",
  spaces: "Turn runs of spaces into one",
  trim: "Remove spaces at both ends",
  zeros: "Remove leading zeros",
  dot: "Remove a leading dot",
  pattern: "Replace by a pattern",
};

export function drawCleaners({ form }) {
  fill(
    byId("cleaners"),
    cardHeader(
      "Cleaners",
      "",
      button("Add cleaner", () => askForCleaner(form)),
    ),
    form.cleaners.length
      ? h(
          "ol.entries",
          form.cleaners.map((cleaner, place) => drawCleaner(form, cleaner, place)),
        )
      : h("p.empty", "For example: remove stray spaces."),
  );
}

function drawCleaner(form, { cleaning, index }, place) {
  const { kind, part, find, put, tags } = cleaning;
  const seen = form.text;
  const said = (text) => (text === " " ? "a space" : value(text));
  const replacing = put ? ["Replace ", said(find), " with ", said(put)] : ["Remove ", said(find)];
  const what = find ? replacing : KINDS[kind];
  const where =
    part === "names" ? " in tags’ names" : tags.length > 0 && [" in ", h("b", tags.join(", "))];
  const examples = state.details?.examples?.[part][index];
  return h(
    "li",
    h(
      "button.sentence",
      { key: `cleaner ${place}`, onclick: () => askForCleaner(form, cleaning, index) },
      what,
      where,
      examples && drawExamples(examples, 1),
    ),
    iconButton(
      "↑",
      `Move cleaner ${place + 1} up`,
      () => editNow("SwapCleaners", { part, index: index - 1, seen }),
      index === 0,
    ),
    iconButton("×", `Remove cleaner ${place + 1}`, () =>
      editNow("RemoveCleaner", { part, index, seen }),
    ),
  );
}

function drawExamples({ changes, problem }, most) {
  if (!changes.length)
    return h(
      problem ? "span.change.bad" : "span.change",
      problem ?? "Changes nothing in these files",
    );
  return changes
    .slice(0, most)
    .map(([before, after]) =>
      h("span.change", h("del", value(before)), " → ", h("ins", after ? value(after) : "no value")),
    );
}

function askForCleaner(form, old, index) {
  const kind = select(Object.entries(KINDS), old?.kind);
  const [find, put] = [textInput(old?.find), textInput(old?.put, { placeholder: "Nothing" })];
  const place = (part, tags) => JSON.stringify({ part, tags });
  const places = new Map([
    [place("values", []), "The values of all tags"],
    ...[
      ...form.subjects.filter((subject) => subject.is_tag).map(({ name }) => [name]),
      old?.tags ?? [],
    ]
      .filter((tags) => tags.length)
      .map((tags) => [place("values", tags), `The value of ${tags.join(", ")}`]),
    [place("names", []), "The names of all tags"],
  ]);
  const possible = [...places].filter(([key]) => !old || JSON.parse(key).part === old.part);
  const where = select(possible, old && place(old.part, old.tags));
  const texts = h("div.row", field("Look for", find), field("Put instead", put));
  const patternHint = hint("A regular expression. $1 puts back what the first ( ) matched.");
  const preview = h("div.preview", { role: "status" });
  const cleaning = () => ({
    kind: kind.value,
    find: find.value,
    put: put.value,
    ...JSON.parse(where.value),
  });
  let newest = 0;

  async function update() {
    texts.hidden = !["text", "pattern"].includes(kind.value);
    patternHint.hidden = kind.value !== "pattern";
    const ticket = ++newest;
    await new Promise((resolve) => setTimeout(resolve, 120));
    if (ticket !== newest) return;
    const request = { text: state.text, pipeline: form.index, cleaning: cleaning(), index };
    const shown = await ask("try_cleaner", request).then(drawExamples, (error) =>
      h("span.change", error.message),
    );
    if (ticket === newest) fill(preview, shown);
  }

  update();
  openDialog({
    title: old ? "Change the cleaner" : "Add a cleaner",
    body: h(
      "div.fields",
      { oninput: update },
      h("div.row", field("What to do", kind), field("Where", where)),
      texts,
      patternHint,
      h("div.field", h("h3", "Before and after"), preview),
    ),
    submit: "Apply",
    onSubmit: () => edit("SetCleaner", { cleaning: cleaning(), index, seen: old && form.text }),
  });
}
