// @ts-check
// The tabs: the channels that the reader shares with the bot, their direct messages, and App Home.

import { post } from "./api.js";
import { byId, field, h, onClick, patch } from "./dom.js";
import { act } from "./shell.js";

export const HOME = "home";

/** @type {{id: string, label: string}[]} */
let places = [];
let chosen = "";

const current = () => places.find(({ id }) => id === chosen) ?? places.at(0);

/** The id of the open channel, or HOME. */
export const openPlace = () => current()?.id;

/** @param {import("./api.js").State} state */
export function drawPlaces({ channels, users }) {
  const reader = users.find(({ name }) => name === field("user").value);
  const isOutsider = !users.some((user) => user.approver && user.team_id === reader?.team_id);
  places = channels
    .filter((c) => c.is_member && !c.is_archived)
    .filter((c) => (c.is_im ? c.id === `D${reader?.id}` : c.is_ext_shared || !isOutsider))
    .map(({ id, name }) => ({ id, label: name ? `# ${name}` : "Direct" }));
  if (!isOutsider) places.push({ id: HOME, label: "App Home" });
  drawTabs();
}

function drawTabs() {
  const tabs = places.map(({ id, label }) =>
    h("button", { type: "button", "data-place": id, "data-key": id, "aria-pressed": String(id === openPlace()) }, label),
  );
  patch(byId("places"), ...tabs);
  patch(byId("channel-name"), current()?.label);
}

/** Slack tells the bot each time that someone looks at Home. */
function announceHome() {
  if (openPlace() === HOME) act(byId("home"), () => post("home", { user: field("user").value }));
}

onClick("[data-place]", (tab) => {
  chosen = tab.dataset.place ?? "";
  drawTabs();
  announceHome();
});
byId("user").addEventListener("change", announceHome);
