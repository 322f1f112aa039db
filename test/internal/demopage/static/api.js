// @ts-check
// The sandbox's routes, and the shapes that they carry.

/**
 * @typedef {{id: string, name: string, team_id: string, approver: boolean}} User
 * @typedef {{name: string, ready: string, unschedulable: boolean, conditions: string[] | null,
 *   faults: string[] | null, pods: number}} ClusterNode
 * @typedef {{cluster: string, channel: string, kubeconfig: string, kubectl: string,
 *   bot: {running: boolean, connected: boolean}, outages: {slack: boolean, oos: boolean},
 *   users: User[], faults: {id: string, title: string}[], nodes: ClusterNode[]}} State
 * @typedef {{id: string, node: string, operation: string, status: string}} Execution
 *
 * @typedef {{type: "plain_text" | "mrkdwn", text: string}} TextObject
 * @typedef {{title: TextObject, text: TextObject, confirm: TextObject, deny: TextObject, style?: string}} Confirm
 * @typedef {{action_id: string, text: TextObject, value?: string, url?: string, style?: string,
 *   accessibility_label?: string, confirm?: Confirm}} Button
 * @typedef {{type: "header", text: TextObject}
 *   | {type: "section", text?: TextObject, fields?: TextObject[]}
 *   | {type: "context", elements: TextObject[]}
 *   | {type: "actions", elements: Button[]}
 *   | {type: "divider"}} Block
 * @typedef {{ts: string, thread_ts: string, user?: string, text: string, blocks: Block[]}} Message
 *
 * @typedef {{state: State, messages: Message[], executions: Execution[]}} Snapshot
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
  const [state, messages, executions] = await Promise.all(
    ["state", "messages", "executions"].map(async (route) => (await request(route)).json()),
  );
  return { state, messages, executions };
}

/**
 * @param {"fault" | "click" | "command" | "bot" | "outage"} route
 * @param {Record<string, string | boolean | undefined>} body
 */
export async function post(route, body) {
  await request(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
}
