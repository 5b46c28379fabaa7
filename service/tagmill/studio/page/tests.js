// The configuration's tests, as `tagmill test` would judge them.

import { byId, cardHeader, fill, h, iconButton } from "./dom.js";
import { editNow } from "./store.js";
import { goToLine } from "./text.js";

export function drawTests(details) {
  const tests = details?.tests ?? [];
  const passing = tests.filter((test) => !test.withheld && !test.differences.length);
  const none = "Keep a file as a test, and you will know if a later change gives it other tags.";
  fill(
    byId("tests"),
    cardHeader("Tests", tests.length > 0 && `${passing.length} of ${tests.length} pass`),
    tests.length
      ? h(
          "ul.entries.scroll",
          { key: "tests" },
          tests.map((test, index) => drawTest(test, index, details.text)),
        )
      : h("p.empty", details?.problem ?? none),
  );
}

function drawTest({ name, line, differences, withheld }, index, seen) {
  const [status, sign, meaning] = withheld
    ? ["withheld", "–", "Not tried"]
    : differences.length
      ? ["failed", "!", "Fails"]
      : ["ok", "✓", "Passes"];
  const notes = withheld ? [withheld] : differences;
  return h(
    `li.${status}`,
    h("span.mark", { role: "img", "aria-label": meaning }, sign),
    h(
      "button.sentence",
      { key: `test ${index}`, title: name, onclick: () => goToLine(line) },
      h("bdi.mono", name.split(/[\\/]/).at(-1)),
      notes.map((note) => h("span.change", note)),
      status === "failed" && h("span.change", "If that is right, keep the file as a test again."),
    ),
    iconButton("×", `Remove test ${index + 1}`, () => editNow("RemoveTest", { index, seen })),
  );
}
