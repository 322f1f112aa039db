// @ts-check
// The modal that the bot has opened for the reader.

import { post } from "./api.js";
import { drawBlock } from "./blocks.js";
import { byId, h, onClick, onSubmit } from "./dom.js";
import { decodeEntities } from "./mrkdwn.js";
import { act, describe } from "./shell.js";

/** @typedef {import("./api.js").View} View */

const dialog = /** @type {HTMLDialogElement} */ (byId("modal"));

/** @type {{user: string, view_id: string} | undefined} */
let shown;
/** @type {Set<string>} The views that the reader has left. A poll under way may still list them. */
const left = new Set();

/**
 * Shows the newest view. It is drawn once, so that polls spare what the reader types.
 * @param {View[]} views
 * @param {import("./mrkdwn.js").Reader} reader
 */
export function drawModal(views, reader) {
  const view = views.findLast(({ id }) => !left.has(id));
  if (view?.id === shown?.view_id) return;
  shown = view && { user: reader.name, view_id: view.id };
  dialog.close();
  if (!view) return;
  dialog.replaceChildren(drawView(view, reader));
  dialog.showModal();
}

/**
 * @param {View} view
 * @param {import("./mrkdwn.js").Reader} reader
 */
function drawView({ title, blocks, close, submit }, reader) {
  return h(
    "form",
    {},
    h("h2", { id: "modal-title" }, decodeEntities(title)),
    h("div", { class: "blocks", tabindex: "0" }, ...blocks.map((block) => drawBlock(block, reader))),
    h("p", { id: "modal-error", role: "alert" }),
    h(
      "div",
      { class: "actions" },
      h("button", { type: "button", id: "close-modal" }, decodeEntities(close || "Close")),
      submit && h("button", { id: "submit-modal", class: "primary" }, decodeEntities(submit)),
    ),
  );
}

/** @param {string} id */
function leave(id) {
  left.add(id);
  if (shown?.view_id === id) dialog.close();
}

function close() {
  const view = shown;
  if (!view) return;
  leave(view.view_id);
  act(dialog, () => post("close", view));
}

async function submit() {
  const view = shown;
  const form = dialog.querySelector("form");
  if (!view || !form) return;
  const { errors } = await post("submit", { ...view, text: String(new FormData(form).get("text") ?? "") });
  if (!errors) return leave(view.view_id);
  for (const line of form.querySelectorAll("p")) line.textContent = errors[line.dataset.errorOf ?? ""] ?? "";
}

onClick("#close-modal", close);
dialog.addEventListener("cancel", close);
// The page's own error bar would lie behind the modal.
onSubmit("modal", () =>
  act(byId("submit-modal"), () => submit().catch((error) => (byId("modal-error").textContent = describe(error)))),
);
