// @ts-check

import { drawText } from "./blocks.js";
import { byId, h } from "./dom.js";

/**
 * Shows a button's confirm dialog and resolves to the reader's answer. Escape is a no.
 * @param {import("./api.js").Confirm} confirm
 * @param {import("./mrkdwn.js").Reader} reader
 * @returns {Promise<boolean>}
 */
export function confirmed(confirm, reader) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));
  dialog.replaceChildren(
    h("h2", { id: "confirm-title" }, drawText(confirm.title, reader)),
    drawText(confirm.text, reader),
    h(
      "form",
      { method: "dialog", class: "actions" },
      h("button", { value: "deny", autofocus: "" }, drawText(confirm.deny, reader)),
      h("button", { value: "confirm", class: confirm.style || "primary" }, drawText(confirm.confirm, reader)),
    ),
  );
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "confirm"), { once: true });
  });
}
