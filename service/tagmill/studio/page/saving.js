// Opens and saves the file, and notices when someone else has changed it.

import { openDialog } from "./dialog.js";
import { h, toast } from "./dom.js";
import {
  NO_FILTER,
  announce,
  ask,
  edit,
  forgetInspection,
  isSaved,
  refresh,
  report,
  state,
} from "./store.js";

export async function open() {
  const disk = await ask("open");
  Object.assign(state, { disk, text: disk.text, past: [], future: [], changedOnDisk: false });
  forgetInspection();
  await refresh({ ...NO_FILTER, pipeline: null });
  if (state.isNew && state.waitingFiles) await edit("Start");
}

export async function save() {
  const text = state.text;
  try {
    const { revision } = await ask("save", { text, revision: state.disk.revision });
    Object.assign(state.disk, { text, revision });
    toast(`Saved to ${state.disk.path}`);
  } catch (error) {
    if (error.question !== "reload") return report(error);
    state.changedOnDisk = true;
    offerReload(error.message);
  }
  announce();
}

export function offerReload(message) {
  openDialog({
    title: "The file has changed",
    body: h(
      "p",
      message,
      " Loading it drops your unsaved changes, so download them first if you need them.",
    ),
    other: { label: "Download my version", action: download },
    cancel: "Keep editing",
    submit: "Load the file",
    onSubmit: open,
  });
}

export function download() {
  const href = URL.createObjectURL(new Blob([state.text]));
  h("a", { href, download: state.disk.name }).click();
  return false; // a dialog stays open
}

export async function checkDisk() {
  const known = state.disk.revision;
  const { revision } = await ask("revision");
  if (revision === known || known !== state.disk.revision) return;
  if (isSaved() && !document.querySelector("dialog")) return open();
  state.changedOnDisk = true;
  announce();
}
