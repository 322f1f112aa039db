// @ts-check

import { load } from "./api.js";
import { drawChannel } from "./channel.js";
import { drawComposers } from "./composer.js";
import { byId, patch } from "./dom.js";
import { drawPanel } from "./panel.js";
import { describe } from "./shell.js";

const POLL_MS = 500;

async function poll() {
  const offline = byId("offline");
  try {
    const snapshot = await load();
    drawPanel(snapshot);
    drawChannel(snapshot);
    drawComposers(snapshot.state);
    offline.hidden = true;
  } catch (error) {
    patch(offline, `Cannot read the sandbox (${describe(error)}). If it has stopped, run make demo again.`);
    offline.hidden = false;
  }
  setTimeout(poll, POLL_MS);
}

poll();
