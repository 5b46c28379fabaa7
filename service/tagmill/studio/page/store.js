// The text being edited, what the server last said of it, and every way to change either.

import { openDialog } from "./dialog.js";
import { h, toast } from "./dom.js";

export const NO_FILTER = { cause: "", rule: null, page: 0 };

export const state = {
  disk: null, // the file as it was last read or saved
  changedOnDisk: false,
  text: "",
  past: [],
  future: [],
  look: { pipeline: null, file: null, search: "", ...NO_FILTER },
  isNew: false, // there is no pipeline yet
  waitingFiles: 0, // for the first pipeline
  problems: [],
  view: null, // of the last text that had no problems
  details: null, // the slower half of the view
  inspecting: false,
  offline: false,
};

const listeners = [];
export const onChange = (listener) => listeners.push(listener);
export const announce = () => listeners.forEach((listener) => listener(state));
export const isSaved = () => state.text === state.disk.text;
export const report = (error) => toast(error.message, true);

export async function ask(name, request = {}) {
  const wasOffline = state.offline;
  const options = { method: "POST", body: JSON.stringify(request) };
  const response = await fetch(`api/${name}`, options).catch(() => null);
  state.offline = !response || response.status === 403;
  if (state.offline !== wasOffline) announce();
  if (state.offline) throw new Error("Studio is no longer running.");
  const reply = await response
    .json()
    .catch(() => ({ message: "Studio met a bug. Its terminal has more." }));
  if (!response.ok) throw Object.assign(new Error(reply.message), { question: reply.question });
  return reply;
}

let newestLook = 0;

/** Asks what the text gives. An answer that a newer question has overtaken is dropped. */
export async function refresh(look = {}) {
  Object.assign(state.look, look);
  const ticket = ++newestLook;
  const text = state.text;
  const reply = await ask("look", { text, ...state.look });
  if (ticket !== newestLook) return;
  state.problems = reply.problems;
  state.isNew = Boolean(reply.is_new);
  if (reply.is_new) {
    Object.assign(state, { view: null, details: null, waitingFiles: reply.files });
    forgetInspection();
  }
  if (reply.form) state.view = { ...reply, form: { ...reply.form, text } };
  announce();
  if (!reply.form) return;
  const file = reply.file?.place ?? null;
  // Until all files are tried, the server may yet find a better one to start with.
  if (!reply.summary.running) state.look.file = file;
  inspect({ text, pipeline: reply.form.index, file });
  if (reply.summary.running)
    setTimeout(() => ticket === newestLook && refresh().catch(report), 100);
}

let inspected = "";

/** The same question may now have another answer. */
export const forgetInspection = () => (inspected = "");

async function inspect(request) {
  const question = JSON.stringify(request);
  if (question === inspected) return;
  inspected = question;
  state.inspecting = true;
  announce();
  const details = await ask("inspect", request).catch((error) => ({ problem: error.message }));
  if (question !== inspected) return;
  state.inspecting = false;
  state.details = { ...details, text: request.text, path: state.view?.file?.path };
  announce();
}

export const show = (look) => refresh(look).catch(report);

export function setText(text, { undoable = true } = {}) {
  if (text === state.text) return;
  if (undoable) state.past.push(state.text);
  Object.assign(state, { text, future: [] });
  newestLook++;
  announce();
}

function travel(from, to) {
  if (!from.length) return;
  to.push(state.text);
  state.text = from.pop();
  show(NO_FILTER);
}

export const undo = () => travel(state.past, state.future);
export const redo = () => travel(state.future, state.past);

let lastEdit = Promise.resolve();

/**
 * Makes an edit on the server, after those before it. Gives false if the user calls it off.
 * An edit that names an entry by its place gives `seen`, the text in which it had that place.
 */
export function edit(name, { seen, ...fields } = {}, look = {}) {
  const request = { edit: { do: name, ...fields }, pipeline: state.view?.form.index ?? 0 };
  const done = lastEdit.then(() => change(request, look, seen));
  lastEdit = done.catch(() => {});
  return done;
}

async function change(request, look, text = state.text) {
  try {
    const reply = await ask("change", { ...request, text });
    if (text !== state.text) throw new Error("The text changed meanwhile. Please try again.");
    setText(reply.text);
  } catch (error) {
    if (error.question !== "shared") throw error;
    const body = h("p", error.message);
    const agreed = await openDialog({
      title: "Change it everywhere?",
      body,
      submit: "Change everywhere",
    });
    return agreed && change({ ...request, shared_too: true }, look, text);
  }
  await refresh({ pipeline: request.pipeline, rule: null, cause: "", ...look });
  return true;
}

/** An edit from outside a dialog. If it is refused, the form goes back to what is so. */
export const editNow = (...request) =>
  edit(...request)
    .catch(report)
    .finally(announce);

export async function addFiles(lines, source = "") {
  const { first, added } = await ask("paste", { lines, source });
  forgetInspection();
  if (state.isNew) return edit("Start");
  await refresh({ ...NO_FILTER, pipeline: null, file: added === 1 ? first : null });
}

export async function clearFiles() {
  await ask("clear");
  forgetInspection();
  await refresh({ ...NO_FILTER, file: null });
}
