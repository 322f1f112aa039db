# Prometheus rules for one installation. docs/operating.md says what to do about each alert.
groups:
- name: noderepair
  rules:
  - alert: NodeRepairDown
    # absent() also holds when no target is left to scrape.
    expr: absent(noderepair_leader == 1)
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: No noderepair replica is leading, so no node is being repaired.
      description: Look at its pods and their logs. If they are well, check that Prometheus can scrape them.

  - alert: NodeRepairBlind
    expr: noderepair_blind == 1
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: noderepair cannot watch the cluster, so repairs are held.
      description: Check the API server, then run noderepair doctor in the leader's pod.

  - alert: NodeRepairAskUnanswered
    expr: noderepair_oldest_ask_age_seconds > 15 * 60
    labels:
      severity: warning
    annotations:
      summary: A repair has waited over 15 minutes for approval.
      description: Approve or deny it on its card in Slack.

  - alert: NodeRepairNeedsHuman
    expr: noderepair_incidents_unattended > 0
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: A sick node needs a person, and nobody has taken it.
      description: Its card in Slack says why. Taking or snoozing the node ends this alert.

  - alert: NodeRepairSlackUnreachable
    # The socket is down, or calls keep failing and none gets through.
    expr: |
      noderepair_slack_connected == 0
      or (
        noderepair_slack_connected == 1
        and ignoring (result) increase(noderepair_slack_calls_total{result="error"}[10m]) > 2
        and ignoring (result) increase(noderepair_slack_calls_total{result="ok"}[10m]) == 0
      )
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: noderepair cannot reach Slack, so nobody sees or can approve its asks.
      description: Low-risk repairs go on. Run noderepair doctor in the leader's pod.

  - alert: NodeRepairCheckFailed
    expr: noderepair_check_failed == 1 and ignoring (check) noderepair_leader == 1
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: noderepair's check {{ $labels.check }} has failed.
      description: Run noderepair doctor in the leader's pod. It prints the fix.
