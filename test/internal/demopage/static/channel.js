// @ts-check
// The open channel or App Home, and the open thread, as the chosen user sees them.

import { post } from "./api.js";
import { drawBlock } from "./blocks.js";
import { confirmed } from "./confirm.js";
import { formatDate, toDate } from "./dates.js";
import { byId, count, field, h, onClick, patch } from "./dom.js";
import { drawMessage } from "./message.js";
import { drawModal } from "./modal.js";
import { isWebLink, linkedThread } from "./mrkdwn.js";
import { drawPlaces, HOME, openPlace } from "./places.js";
import { act } from "./shell.js";

/**
 * @typedef {import("./api.js").Message} Message
 * @typedef {import("./api.js").User} User
 */

/** @type {Message[]} */
let messages = [];
/** @type {User[]} */
let users = [];
/** @type {import("./api.js").Group[]} */
let groups = [];
/** @type {import("./api.js").State["channels"]} */
let channels = [];
/** @type {import("./api.js").Snapshot["homes"]} */
let homes = {};
/** The ts of the open thread's parent, or "". */
let openThread = "";

const reader = () => ({ users, groups, channels, name: field("user").value });

/** The first message of the open thread, if there is one. */
export const threadParent = () => messages.find((m) => m.ts === openThread);

/** @param {import("./api.js").Snapshot} snapshot */
export function drawChannel({ state, messages: latest, views, homes: published }) {
  revealWhisper(latest);
  messages = latest;
  users = state.users;
  groups = state.groups;
  channels = state.channels;
  homes = published;
  patch(byId("topic"), `Sick nodes in the cluster ${state.cluster}, and what is being done about them`);
  patch(byId("user"), ...users.map((user) => h("option", { value: user.name }, `${user.name} (${standing(user)})`)));
  drawPlaces(state);
  drawMessages();
  drawModal(views[reader().name] ?? [], reader());
}

/** @param {User} user */
function standing(user) {
  if (user.is_bot) return "a bot";
  if (user.deleted) return "deactivated";
  if (user.approver) return "may approve";
  const atHome = users.some((other) => other.approver && other.team_id === user.team_id);
  return atHome ? "may not approve" : "another workspace";
}

/**
 * Opens the thread of a new ephemeral message: it answers a click, which would else seem ignored.
 * @param {Message[]} latest
 */
function revealWhisper(latest) {
  const seen = messages.at(-1)?.ts;
  const whisper = latest.find((m) => seen && m.ts > seen && m.thread_ts && m.user === reader().name);
  if (whisper) openThread = whisper.thread_ts;
}

/**
 * The messages of a thread that the reader can see; with "" those of the open channel itself.
 * @param {string} ts
 */
function visibleIn(ts) {
  const { name } = reader();
  return messages.filter((m) => m.thread_ts === ts && (ts || m.channel === openPlace()) && (!m.user || m.user === name));
}

/** @param {Message} parent */
const repliesTo = (parent) => messages.filter((m) => m.thread_ts === parent.ts && !m.user);

/** @param {string} label */
const drawRule = (label) => h("p", { class: "rule", "data-key": label }, h("span", {}, label));

function drawMessages() {
  const parent = threadParent();
  const atHome = openPlace() === HOME;
  byId("thread-pane").hidden = !parent;
  byId("home").hidden = !atHome;
  byId("channel-scroller").hidden = byId("composer").hidden = atHome;
  patch(byId("home"), ...homeBlocks().map((block) => drawBlock(block, reader())));
  patch(byId("channel"), drawWelcome(), ...drawDays(visibleIn("")));
  patch(byId("thread"), ...(parent ? drawThread(parent) : []));
}

const homeBlocks = () => homes[reader().name]?.blocks ?? [];

function drawWelcome() {
  return h(
    "div",
    { class: "welcome" },
    h("h3", {}, "This is where the bot reports"),
    h("p", {}, "Start a story in the sandbox. Each sick node gets one card here, and its thread tells what happened."),
  );
}

/** @param {Message[]} posts */
function drawDays(posts) {
  const days = posts.map((m) => formatDate(toDate(m.ts), "{date_long_pretty}"));
  return posts.flatMap((m, i) => [days[i] !== days[i - 1] && drawRule(days[i]), drawMessage(m, reader(), repliesTo(m))]);
}

/** @param {Message} parent */
function drawThread(parent) {
  return [
    drawMessage(parent, reader()),
    drawRule(count(repliesTo(parent).length, "reply", "replies")),
    ...visibleIn(parent.ts).map((m) => drawMessage(m, reader())),
  ];
}

/** @param {HTMLElement} control */
async function press(control) {
  const ts = control.closest("article")?.dataset.ts;
  const { actionId, value, url } = control.dataset;
  const button = (ts ? messages.find((m) => m.ts === ts)?.blocks : homeBlocks())
    ?.flatMap((block) => (block.type === "actions" ? block.elements : []))
    .find((b) => b.action_id === actionId && b.value === value && b.url === url);
  if (!button || (button.confirm && !(await confirmed(button.confirm, reader())))) return;
  if (url) follow(url);
  await act(control, () => post("click", { user: reader().name, ts, home: !ts, action_id: actionId, value }));
}

/** @param {string} url */
function follow(url) {
  const thread = linkedThread(url);
  if (thread) showThread(thread);
  else if (isWebLink(url)) window.open(url, "_blank", "noopener,noreferrer");
}

/** @param {string} ts */
function showThread(ts) {
  openThread = ts;
  drawMessages();
  byId("close-thread").focus();
}

function closeThread() {
  const link = byId("channel").querySelector(`button[data-thread="${openThread}"]`);
  openThread = "";
  drawMessages();
  if (link instanceof HTMLElement) link.focus();
}

onClick("[data-action-id]", press);
onClick("[data-thread]", (link, event) => {
  event.preventDefault();
  showThread(link.dataset.thread ?? "");
});
onClick("[data-place]", closeThread);
onClick("#close-thread", closeThread);
byId("thread-pane").addEventListener("keydown", (event) => event.key === "Escape" && closeThread());
byId("user").addEventListener("change", drawMessages);
