// @ts-check
// The boxes under the channel and the thread. The bot's answers arrive with the messages.

import { post } from "./api.js";
import { threadParent } from "./channel.js";
import { byId, field, h, onClick, onSubmit, patch } from "./dom.js";
import { BOT } from "./mrkdwn.js";
import { openPlace } from "./places.js";
import { act } from "./shell.js";

const SLASH = `/${BOT.name}`;
const HANDLE = `@${BOT.name}`;
const COMMAND = new RegExp(`^${SLASH}(?:\\s+|$)(.*)`);

/** @param {import("./api.js").State} state */
export function drawComposers({ nodes }) {
  const node = (nodes.find(({ faults }) => faults?.length) ?? nodes.at(0))?.name;
  const inChannel = [
    ...["status", `why ${node}`, `diagnose ${node}`, `heal ${node} restart-kubelet`, "history"],
    ...["pause 1h", "resume", `snooze ${node} 1h`, `unsnooze ${node}`, "rules", "digest", "help"],
  ];
  const inThread = ["why", "diagnose", "history", "snooze 1h", "help"];
  patch(byId("quick"), ...inChannel.map((words) => drawQuickButton(SLASH, words)));
  patch(byId("reply-quick"), ...inThread.map((words) => drawQuickButton(HANDLE, words)));
}

/** @type {(prefix: string, words: string) => HTMLElement} */
const drawQuickButton = (prefix, words) => h("button", { type: "button", "data-say": `${prefix} ${words}` }, words);

/**
 * @param {string} formId
 * @param {string} boxId
 * @param {string} hintId
 * @param {() => {channel?: string, thread_ts?: string}} where
 */
function connect(formId, boxId, hintId, where) {
  const form = byId(formId);
  const box = field(boxId);

  /** @param {string} typed */
  function send(typed) {
    const at = { user: field("user").value, ...where() };
    const command = COMMAND.exec(typed.trim());
    const isHeard = command ? !at.thread_ts : typed.includes(HANDLE);
    const hint = at.thread_ts
      ? `In a thread the bot hears only mentions. Try ${HANDLE} why.`
      : `The bot hears only its command and mentions. Try ${SLASH} help or ${HANDLE} help.`;
    byId(hintId).textContent = isHeard ? "" : hint;
    if (!isHeard) return;
    act(form, async () => {
      await post(command ? "command" : "mention", { ...at, text: command ? command[1] : typed });
      if (box.value === typed) box.value = "";
      form.parentElement?.querySelector(".scroller")?.scrollTo(0, 0); // the end, since it scrolls in reverse
    });
  }

  onSubmit(formId, () => send(box.value));
  onClick(`#${formId} [data-say]`, (button) => send(button.dataset.say ?? ""));
}

connect("composer", "command", "hint", () => ({ channel: openPlace() }));
connect("reply-composer", "reply", "reply-hint", () => ({ channel: threadParent()?.channel, thread_ts: threadParent()?.ts }));
