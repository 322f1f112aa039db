// @ts-check
// What both halves of the page share: errors, busy controls, and the tabs of a narrow screen.

import { byId, onClick } from "./dom.js";

/** @param {unknown} error */
export function describe(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Runs a control's action, one at a time, and shows its error.
 * @param {HTMLElement} control
 * @param {() => Promise<unknown>} action
 */
export async function act(control, action) {
  if (control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", "true");
  byId("error").hidden = true;
  try {
    await action();
  } catch (error) {
    byId("error-text").textContent = describe(error);
    byId("error").hidden = false;
  } finally {
    control.removeAttribute("aria-busy");
  }
}

/** @param {string | undefined} view */
export function showView(view) {
  document.body.dataset.view = view;
  for (const tab of byId("views").querySelectorAll("button")) {
    tab.setAttribute("aria-pressed", String(tab.dataset.show === view));
  }
}

onClick("[data-show]", (tab) => showView(tab.dataset.show));
onClick("#dismiss", () => (byId("error").hidden = true));
