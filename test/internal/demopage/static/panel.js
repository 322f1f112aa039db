// @ts-check
// The sandbox's side of the page: stories, nodes, executions and switches.

import { post } from "./api.js";
import { byId, count, field, h, onClick, onSubmit, patch } from "./dom.js";
import { act, showView } from "./shell.js";

/**
 * @typedef {import("./api.js").ClusterNode} ClusterNode
 * @typedef {import("./api.js").State} State
 * @typedef {"good" | "warn" | "bad"} Tone
 */

const COPIED_MS = 1500;

/** @type {Record<string, Tone | undefined>} */
const EXECUTION_TONES = { Success: "good", Failed: "bad", Cancelled: "bad" };

/** @type {ClusterNode[]} */
let nodes = [];
/** @type {Set<string>} The nodes that have had a story or a repair. */
const used = new Set();

/** @param {import("./api.js").Snapshot} snapshot */
export function drawPanel({ state, executions }) {
  nodes = state.nodes;
  for (const { node } of executions) used.add(node);
  const faults = state.faults.filter((fault) => fault.id !== "healthy");
  patch(byId("bot-status"), drawBotStatus(state));
  patch(byId("node-count"), `${nodes.filter(isHealthy).length} of ${nodes.length} healthy`);
  patch(byId("nodes"), ...nodes.map(drawNode));
  patch(byId("break-node"), ...nodes.map(({ name }) => h("option", { value: name, "data-key": name }, name)));
  patch(byId("break-fault"), ...faults.map(({ id, title }) => h("option", { value: id }, title)));
  patch(byId("execution-count"), executions.length > 0 && `${executions.length} in all`);
  patch(byId("executions"), ...drawExecutions(executions));
  patch(byId("kubectl"), kubectlLine(state));
  patch(byId("budgets"), ...nodes.map(drawBudget));
  patch(byId("switches"), ...drawSwitches(state));
}

/** @param {ClusterNode} node */
function isHealthy(node) {
  return node.ready === "True" && !node.unschedulable && !node.conditions?.length && !node.faults?.length;
}

/**
 * @param {Tone} tone
 * @param {string} label
 */
const drawStatus = (tone, label) => h("span", { class: `status ${tone}` }, label);

/** @param {State} state */
function drawBotStatus({ bot, outages }) {
  if (!bot.running) return drawStatus("bad", "Bot stopped");
  if (outages.slack) return drawStatus("warn", "Bot running, Slack is down");
  if (!bot.connected) return drawStatus("warn", "Bot connecting to Slack");
  if (outages.api) return drawStatus("warn", "Bot connected, its API server hangs");
  return outages.oos ? drawStatus("warn", "Bot connected, OOS is down") : drawStatus("good", "Bot connected");
}

/** @param {ClusterNode} node */
function drawNode(node) {
  const { name, faults, conditions } = node;
  const trouble = [...(conditions ?? []), ...(node.unschedulable ? ["cordoned"] : []), ...(faults ?? [])];
  return h(
    "li",
    { class: isHealthy(node) ? undefined : "sick", "data-node": name, "data-key": name },
    h("strong", {}, name),
    h("span", { class: "aside" }, count(node.pods, "pod", "pods")),
    node.ready === "True" ? drawStatus(isHealthy(node) ? "good" : "warn", "Ready") : drawStatus("bad", "NotReady"),
    trouble.length > 0 &&
      h(
        "div",
        { class: "trouble" },
        h("span", {}, trouble.join(" · ")),
        (!!faults?.length || !!conditions?.length) &&
          h("button", { type: "button", "data-clear": name, "aria-label": `Clear ${name}` }, "Clear"),
      ),
  );
}

/** @param {import("./api.js").Execution[]} executions */
function drawExecutions(executions) {
  if (executions.length === 0) return [h("li", { class: "aside" }, "Nothing has run on a node yet.")];
  return executions.toReversed().map(({ id, node, operation, status }) =>
    h(
      "li",
      { title: id, "data-key": id },
      h("strong", {}, operation),
      h("span", { class: "aside" }, node),
      drawStatus(EXECUTION_TONES[status] ?? "warn", status),
    ),
  );
}

/** @type {(label: string, attributes: Record<string, string>, content?: string) => HTMLElement} */
const row = (label, attributes, content) =>
  h("li", {}, h("label", {}, label, h("button", { type: "button", ...attributes }, content)));

/** @param {ClusterNode} node */
function drawBudget({ name, drainBlocked }) {
  return row(name, { role: "switch", "data-budget": name, "aria-checked": String(drainBlocked) });
}

/** @param {State} state */
function drawSwitches({ bot, outages }) {
  return [
    bot.running
      ? row("Kill the bot with SIGKILL", { "data-bot": "kill" }, "Kill")
      : row("Start the bot again", { "data-bot": "start" }, "Start"),
    row("Slack outage", { role: "switch", "data-outage": "slack", "aria-checked": String(outages.slack) }),
    row("OOS outage", { role: "switch", "data-outage": "oos", "aria-checked": String(outages.oos) }),
    row("API server hangs", { role: "switch", "data-outage": "api", "aria-checked": String(outages.api) }),
    row("End the storm", { "data-storm": "healthy" }, "Clear"),
  ];
}

/** @param {State} state */
function kubectlLine({ kubectl, kubeconfig }) {
  /** @param {string} word */
  const quote = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return `${quote(kubectl)} --kubeconfig ${quote(kubeconfig)} -n kube-system get nodes,nodejobs`;
}

/** @param {string | undefined} fault */
async function startStory(fault) {
  // On a node with a past, the fault would be a relapse and reopen the old card.
  const healthy = nodes.filter(isHealthy);
  const node = healthy.find(({ name }) => !used.has(name)) ?? healthy[0];
  if (!node) throw new Error("No node is healthy. Clear one, or let a repair finish.");
  used.add(node.name);
  node.faults = [String(fault)]; // so that a second story, before the next poll, takes another node
  await post("fault", { node: node.name, fault });
  showView("slack");
}

onClick("[data-story]", (story) => act(story, () => startStory(story.dataset.fault)));
onClick("[data-storm]", (storm) =>
  act(storm, async () => {
    await post("storm", { fault: storm.dataset.storm });
    showView("slack");
  }),
);
onClick("[data-clear]", (button) => act(button, () => post("fault", { node: button.dataset.clear, fault: "healthy" })));
onClick("[data-bot]", (button) => act(button, () => post("bot", { do: button.dataset.bot })));
onClick("[data-outage]", (toggle) =>
  act(toggle, () => post("outage", { service: toggle.dataset.outage, down: toggle.ariaChecked !== "true" })),
);
onClick("[data-budget]", (toggle) =>
  act(toggle, () => post("budget", { node: toggle.dataset.budget, blocks: toggle.ariaChecked !== "true" })),
);
onClick("#copy", (button) =>
  act(button, async () => {
    await navigator.clipboard.writeText(byId("kubectl").textContent ?? "");
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), COPIED_MS);
  }),
);
onSubmit("break", () =>
  act(byId("break-submit"), () => post("fault", { node: field("break-node").value, fault: field("break-fault").value })),
);
