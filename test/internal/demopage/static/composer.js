// @ts-check
// The command box. The bot's answer arrives with the messages, as an ephemeral one.

import { post } from "./api.js";
import { byId, field, onSubmit } from "./dom.js";
import { act } from "./shell.js";

const COMMAND = /^\/noderepair(?:\s+|$)(.*)/;
const HINT = "The bot reads only its command. Try /noderepair status or /noderepair help.";

onSubmit("composer", () => {
  const box = field("command");
  const typed = box.value;
  const command = COMMAND.exec(typed.trim());
  byId("hint").textContent = command ? "" : HINT;
  if (!command) return;
  act(byId("send"), async () => {
    await post("command", { user: field("user").value, text: command[1] });
    if (box.value === typed) box.value = "";
    byId("channel-scroller").scrollTop = 0; // the end, since it scrolls in reverse
  });
});
