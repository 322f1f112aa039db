// @ts-check
// Turns Slack's mrkdwn into DOM nodes.

import { formatDate, toDate } from "./dates.js";
import { h } from "./dom.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {{users: import("./api.js").User[], groups: import("./api.js").Group[],
 *   channels: import("./api.js").State["channels"], name: string}} Reader
 *   Who reads, and whom they know.
 */

export const BOT = { id: "U0NODEREPAIR", name: "noderepair" };

const FENCE = /\n?```\n?([^]+?)\n?```\n?/;
const QUOTED_LINES = /((?:^(?:>|&gt;).*\n?)+)/m;
const QUOTE_MARK = /^(?:>|&gt;) ?/gm;
const CODE = /`([^`\n]+)`/;
const CONTROL = /<([^<>\n]+)>/;
const MENTION = /^(@|!subteam\^)(.+)/;
const UNBREAKABLE = new RegExp(`${CODE.source}|${CONTROL.source}`, "g");
const EMPHASIS = /(?<![\p{L}\p{N}])([*_~])(?!\s).+?(?<!\s)\1(?![\p{L}\p{N}])/gu;
const PERMALINK = /^https:\/\/[^/]+\.slack\.invalid\/archives\/\w+\/p(\d+)(\d{6})(?:\?thread_ts=([\d.]+))?/;

/** @type {Record<string, string>} */
const EMPHASIS_TAGS = { "*": "strong", _: "em", "~": "s" };

/**
 * @param {string} text
 * @param {Reader} reader
 */
export function mrkdwn(text, reader) {
  return alternate(
    text,
    FENCE,
    (code) => h("pre", {}, ...controls(code, reader)),
    (prose) => quotes(prose, reader),
  );
}

/**
 * Splits text by a pattern with one group, and draws what the group caught and what lies between.
 * @param {string} text
 * @param {RegExp} pattern
 * @param {(caught: string) => Child} inside
 * @param {(between: string) => Child[]} outside
 */
function alternate(text, pattern, inside, outside) {
  return text.split(pattern).flatMap((part, i) => (i % 2 ? inside(part) : outside(part)));
}

/** @typedef {(text: string, reader: Reader) => Child[]} Stage */

/** @type {Stage} */
const quotes = (text, reader) =>
  alternate(
    text,
    QUOTED_LINES,
    (quote) => h("blockquote", {}, ...emphasis(quote.replace(QUOTE_MARK, ""), reader)),
    (rest) => emphasis(rest, reader),
  );

/** @type {Stage} */
const emphasis = (text, reader) => {
  // Emphasis may enclose code or a link, but cannot start or end inside one.
  const masked = text.replace(UNBREAKABLE, (span) => "#".repeat(span.length));
  /** @type {Child[]} */
  const children = [];
  let done = 0;
  for (const { 0: span, 1: mark, index } of masked.matchAll(EMPHASIS)) {
    children.push(...codeSpans(text.slice(done, index), reader));
    done = index + span.length;
    children.push(h(EMPHASIS_TAGS[mark], {}, ...emphasis(text.slice(index + 1, done - 1), reader)));
  }
  return [...children, ...codeSpans(text.slice(done), reader)];
};

/** @type {Stage} */
const codeSpans = (text, reader) =>
  alternate(
    text,
    CODE,
    (code) => h("code", {}, ...controls(code, reader)),
    (rest) => controls(rest, reader),
  );

/** @type {Stage} */
const controls = (text, reader) =>
  alternate(
    text,
    CONTROL,
    (sequence) => control(decodeEntities(sequence), reader),
    (rest) => [decodeEntities(rest)],
  );

/**
 * Draws what stood between angle brackets: a mention, a date or a link.
 * @param {string} sequence
 * @param {Reader} reader
 */
function control(sequence, reader) {
  const [target, label = target] = sequence.split(/\|(.*)/);
  if (target.startsWith("#")) return channelMention(target.slice(1), reader);
  const [, kind, id] = MENTION.exec(target) ?? [];
  if (id) return kind === "@" ? userMention(id, reader) : groupMention(id, reader);
  const [, seconds, template] = /^!date\^(\d{1,11})\^([^^]+)/.exec(target) ?? [];
  return template ? formatDate(toDate(seconds), template) : link(target, label);
}

/** @type {(name: string, isMe: boolean) => Child} */
const mention = (name, isMe) => h("span", { class: isMe ? "mention me" : "mention" }, `@${name}`);

/** @type {(id: string, reader: Reader) => Child} */
const channelMention = (id, reader) =>
  h("span", { class: "mention" }, `#${reader.channels.find((known) => known.id === id)?.name ?? id}`);

/** @type {(id: string, reader: Reader) => Child} */
const userMention = (id, reader) => {
  const name = reader.users.find((user) => user.id === id)?.name ?? (id === BOT.id ? BOT.name : id);
  return mention(name, name === reader.name);
};

/** @type {(id: string, reader: Reader) => Child} */
const groupMention = (id, reader) => {
  const group = reader.groups.find((known) => known.id === id);
  const isMember = reader.users.some((user) => user.name === reader.name && group?.users.includes(user.id));
  return mention(group?.handle ?? id, isMember);
};

/**
 * @param {string} url
 * @param {string} label
 */
function link(url, label) {
  const thread = linkedThread(url);
  if (thread) return h("a", { href: "#thread", "data-thread": thread }, label);
  return isWebLink(url) ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, label) : label;
}

/**
 * The ts of the thread that a permalink leads to, or "" for any other link.
 * @param {string} url
 */
export function linkedThread(url) {
  const [, seconds, micros, parent] = PERMALINK.exec(url) ?? [];
  return seconds ? (parent ?? `${seconds}.${micros}`) : "";
}

/** @param {string} url */
export function isWebLink(url) {
  return /^https?:\/\//i.test(url);
}

/**
 * Decodes the only three entities that Slack knows.
 * @param {string} text
 */
export function decodeEntities(text) {
  return text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
}
