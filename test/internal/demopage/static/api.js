// @ts-check
// The sandbox's routes, and the shapes that they carry.

/**
 * @typedef {{id: string, name: string, team_id: string, is_bot: boolean, deleted: boolean,
 *   approver: boolean}} User
 * @typedef {{id: string, handle: string, users: string[]}} Group
 * @typedef {{name: string, ready: string, unschedulable: boolean, conditions: string[] | null,
 *   faults: string[] | null, pods: number, drainBlocked: boolean}} ClusterNode
 * @typedef {{id: string, name?: string, is_member: boolean, is_archived: boolean, is_ext_shared: boolean,
 *   is_im: boolean}} Channel
 * @typedef {{cluster: string, channels: Channel[], kubeconfig: string, kubectl: string,
 *   bot: {running: boolean, connected: boolean}, outages: {slack: boolean, oos: boolean, api: boolean},
 *   users: User[], groups: Group[], faults: {id: string, title: string}[], nodes: ClusterNode[]}} State
 * @typedef {{id: string, node: string, operation: string, status: string}} Execution
 *
 * @typedef {{type: "plain_text" | "mrkdwn", text: string}} TextObject
 * @typedef {{title: TextObject, text: TextObject, confirm: TextObject, deny: TextObject, style?: string}} Confirm
 * @typedef {{action_id: string, text: TextObject, value?: string, url?: string, style?: string,
 *   accessibility_label?: string, confirm?: Confirm}} Button
 * @typedef {{type: "input", block_id: string, label: TextObject, hint?: TextObject, optional?: boolean,
 *   element: {placeholder?: TextObject, initial_value?: string, multiline?: boolean, max_length?: number}}} Input
 * @typedef {{type: "header", text: TextObject}
 *   | {type: "section", text?: TextObject, fields?: TextObject[]}
 *   | {type: "context", elements: TextObject[]}
 *   | {type: "actions", elements: Button[]}
 *   | {type: "divider"}
 *   | Input} Block
 * @typedef {{id: string, name: string, title: string, text: string}} SharedFile
 * @typedef {{channel: string, ts: string, thread_ts: string, user?: string, author?: string, text: string,
 *   blocks: Block[], files?: SharedFile[]}} Message
 * @typedef {{id: string, title: string, submit: string, close: string, blocks: Block[]}} View
 *
 * @typedef {{state: State, messages: Message[], executions: Execution[], views: Record<string, View[]>,
 *   homes: Record<string, View | undefined>}} Snapshot
 */

/**
 * @param {string} route
 * @param {RequestInit} [init]
 */
async function request(route, init) {
  const response = await fetch(`/sandbox/${route}`, init);
  if (response.ok) return response;
  /** @type {{error?: string}} */
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `/sandbox/${route} answered ${response.status}`);
}

/** @returns {Promise<Snapshot>} */
export async function load() {
  const [state, messages, executions, views, homes] = await Promise.all(
    ["state", "messages", "executions", "views", "homes"].map(async (route) => (await request(route)).json()),
  );
  return { state, messages, executions, views, homes };
}

/**
 * @param {"fault" | "storm" | "budget" | "click" | "command" | "mention" | "home" | "submit" | "close"
 *   | "bot" | "outage"} route
 * @param {Record<string, string | boolean | undefined>} body
 * @returns {Promise<{errors?: Record<string, string>}>} What a submitted modal objects to, by block id.
 */
export async function post(route, body) {
  const response = await request(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  return response.json();
}
