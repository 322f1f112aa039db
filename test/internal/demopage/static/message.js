// @ts-check
// Draws one message.

import { drawBlock, drawText } from "./blocks.js";
import { clockTime, formatDate, toDate } from "./dates.js";
import { count, h } from "./dom.js";
import { BOT } from "./mrkdwn.js";

/** @typedef {import("./api.js").Message} Message */

const AVATAR = "static/icon.svg";

/**
 * @param {Message} message
 * @param {import("./mrkdwn.js").Reader} reader
 * @param {Message[]} [replies] To be summed up in a link under the message.
 */
export function drawMessage(message, reader, replies = []) {
  const { ts, user, author, text, blocks, files = [] } = message;
  const body = blocks.length
    ? blocks.map((block) => drawBlock(block, reader))
    : [text && drawText({ type: "mrkdwn", text }, reader)];
  return h(
    "article",
    { class: user ? "message ephemeral" : "message", "data-ts": ts, "data-key": ts },
    user && h("p", { class: "private" }, "Only visible to you"),
    author ? h("span", { class: "avatar person" }, author[0]) : h("img", { class: "avatar", src: AVATAR, alt: "" }),
    h(
      "header",
      {},
      h("strong", {}, author ?? BOT.name),
      !author && h("span", { class: "app" }, "APP"),
      h("time", { datetime: toDate(ts).toISOString() }, clockTime(toDate(ts))),
    ),
    h("div", { class: "blocks" }, ...body, ...files.map(drawFile)),
    replies.length > 0 && drawThreadLink(ts, replies),
  );
}

/** @param {import("./api.js").SharedFile} file */
function drawFile({ name, title, text }) {
  const about = `${name} · ${count(text.trimEnd().split("\n").length, "line", "lines")}`;
  return h(
    "details",
    { class: "file" },
    h("summary", {}, h("strong", {}, title), h("span", {}, about)),
    h("pre", { tabindex: "0" }, text),
  );
}

/**
 * @param {string} ts
 * @param {Message[]} replies
 */
function drawThreadLink(ts, replies) {
  const last = toDate(replies[replies.length - 1].ts);
  return h(
    "button",
    { type: "button", class: "replies", "data-thread": ts },
    h("img", { src: AVATAR, alt: "" }),
    h("strong", {}, count(replies.length, "reply", "replies")),
    h("span", {}, formatDate(last, "Last reply {date_short_pretty} at {time}")),
  );
}
