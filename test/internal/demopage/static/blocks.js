// @ts-check
// Draws Block Kit.

import { h } from "./dom.js";
import { decodeEntities, mrkdwn } from "./mrkdwn.js";

/** @typedef {import("./mrkdwn.js").Reader} Reader */

/**
 * @param {import("./api.js").Block} block
 * @param {Reader} reader
 */
export function drawBlock(block, reader) {
  switch (block.type) {
    case "header":
      return h("h3", {}, drawText(block.text, reader));
    case "section":
      return h(
        "div",
        { class: "section" },
        block.text && drawText(block.text, reader),
        block.fields && h("div", { class: "fields" }, ...block.fields.map((text) => drawText(text, reader))),
      );
    case "context":
      return h("div", { class: "context" }, ...block.elements.map((text) => drawText(text, reader)));
    case "actions":
      return h("div", { class: "actions", "data-key": "actions" }, ...block.elements.map(drawButton));
    case "divider":
      return h("hr", {});
    case "input":
      return drawInput(block, reader);
  }
}

/**
 * @param {import("./api.js").Input} block
 * @param {Reader} reader
 */
function drawInput({ block_id, label, hint, optional, element }, reader) {
  const attributes = {
    name: "text",
    autofocus: "",
    autocomplete: "off",
    placeholder: element.placeholder?.text,
    maxlength: element.max_length?.toString(),
  };
  return h(
    "label",
    { class: "input" },
    h("strong", {}, decodeEntities(label.text), optional && h("span", {}, " (optional)")),
    element.multiline
      ? h("textarea", { ...attributes, rows: "3" }, element.initial_value)
      : h("input", { ...attributes, value: element.initial_value }),
    hint && h("div", { class: "context" }, drawText(hint, reader)),
    h("p", { role: "alert", "data-error-of": block_id }),
  );
}

/**
 * @param {import("./api.js").TextObject} object
 * @param {Reader} reader
 */
export function drawText({ type, text }, reader) {
  return h("div", { class: "text" }, ...(type === "mrkdwn" ? mrkdwn(text, reader) : [decodeEntities(text)]));
}

/** @param {import("./api.js").Button} button */
function drawButton(button) {
  return h(
    "button",
    {
      type: "button",
      class: button.style,
      "aria-label": button.accessibility_label,
      "data-action-id": button.action_id,
      "data-value": button.value,
      "data-url": button.url,
      // A new ask gets a new element, so that focus on the old button cannot approve it.
      "data-key": `${button.action_id} ${button.value}`,
    },
    decodeEntities(button.text.text),
  );
}
