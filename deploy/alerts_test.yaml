# For `promtool test rules`. Each case lists every alert that fires, so the others are shown not to.
# Pod a leads and pod b stands by. There is one sample a minute.
rule_files: [chart/files/alerts.yaml]
evaluation_interval: 1m

tests:
- name: a well leader, and a standby with failures of its own
  interval: 1m
  input_series:
  - {series: 'noderepair_leader{pod="a"}', values: 1+0x30}
  - {series: 'noderepair_blind{pod="a"}', values: 0+0x30}
  - {series: 'noderepair_slack_connected{pod="a"}', values: 1+0x30}
  - {series: 'noderepair_oldest_ask_age_seconds{pod="a"}', values: 0+0x30}
  - {series: 'noderepair_incidents_unattended{pod="a"}', values: 0+0x30}
  - {series: 'noderepair_check_failed{pod="a",check="rules"}', values: 0+0x30}
  - {series: 'noderepair_slack_calls_total{pod="a",result="ok"}', values: 0+0x30}
  - {series: 'noderepair_slack_calls_total{pod="a",result="error"}', values: 0+0x30}
  - {series: 'noderepair_leader{pod="b"}', values: 0+0x30}
  - {series: 'noderepair_check_failed{pod="b",check="rules"}', values: 1+0x30}
  - {series: 'noderepair_slack_calls_total{pod="b",result="ok"}', values: 0+0x30}
  - {series: 'noderepair_slack_calls_total{pod="b",result="error"}', values: 0+5x30}
  promql_expr_test:
  - {expr: ALERTS, eval_time: 30m}

- name: a handover is no alert, and two standbys are
  interval: 1m
  input_series:
  - {series: 'noderepair_leader{pod="a"}', values: 1+0x4 0+0x25}
  - {series: 'noderepair_leader{pod="b"}', values: 0+0x7 1+0x6 0+0x15}
  promql_expr_test:
  - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 7m}
  - {expr: *firing, eval_time: 14m}
  - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="NodeRepairDown"}', value: 1}]}

- name: every target is gone
  interval: 1m
  input_series:
  - {series: 'noderepair_leader{pod="a"}', values: 1+0x4 stale}
  promql_expr_test:
  - {expr: *firing, eval_time: 9m}
  - {expr: *firing, eval_time: 10m, exp_samples: [{labels: '{alertname="NodeRepairDown"}', value: 1}]}

- name: blind
  interval: 1m
  input_series:
  - &leader {series: 'noderepair_leader{pod="a"}', values: 1+0x30}
  - {series: 'noderepair_blind{pod="a"}', values: 1+0x9 0}
  promql_expr_test:
  - {expr: *firing, eval_time: 4m}
  - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="NodeRepairBlind"}', value: 1}]}
  - {expr: *firing, eval_time: 10m}

- name: an ask is answered after twenty minutes
  interval: 1m
  input_series:
  - *leader
  - {series: 'noderepair_oldest_ask_age_seconds{pod="a"}', values: 0+60x19 0}
  promql_expr_test:
  - {expr: *firing, eval_time: 15m}
  - {expr: *firing, eval_time: 16m, exp_samples: [{labels: '{alertname="NodeRepairAskUnanswered"}', value: 1}]}
  - {expr: *firing, eval_time: 20m}

- name: a node that needs a person is taken after twenty minutes
  interval: 1m
  input_series:
  - *leader
  - {series: 'noderepair_incidents_unattended{pod="a"}', values: 1+0x19 0}
  promql_expr_test:
  - {expr: *firing, eval_time: 9m}
  - {expr: *firing, eval_time: 10m, exp_samples: [{labels: '{alertname="NodeRepairNeedsHuman"}', value: 1}]}
  - {expr: *firing, eval_time: 20m}

- name: the socket to Slack is down
  interval: 1m
  input_series:
  - *leader
  - {series: 'noderepair_slack_connected{pod="a"}', values: 0+0x9 1}
  promql_expr_test:
  - {expr: *firing, eval_time: 4m}
  - {expr: *firing, eval_time: 5m, exp_samples: &slack [{labels: '{alertname="NodeRepairSlackUnreachable"}', value: 1}]}
  - {expr: *firing, eval_time: 10m}

- name: calls to Slack fail until one gets through
  interval: 1m
  input_series:
  - *leader
  - &connected {series: 'noderepair_slack_connected{pod="a"}', values: 1+0x30}
  - {series: 'noderepair_slack_calls_total{pod="a",result="ok"}', values: 0+0x19 1+0x10}
  - {series: 'noderepair_slack_calls_total{pod="a",result="error"}', values: 0+1x30}
  promql_expr_test:
  - {expr: *firing, eval_time: 5m}
  - {expr: *firing, eval_time: 15m, exp_samples: *slack}
  - {expr: *firing, eval_time: 20m}

- name: one failed call on a quiet day
  interval: 1m
  input_series:
  - *leader
  - *connected
  - {series: 'noderepair_slack_calls_total{pod="a",result="ok"}', values: 0+0x30}
  - {series: 'noderepair_slack_calls_total{pod="a",result="error"}', values: 0+0x9 1+0x20}
  promql_expr_test:
  - {expr: ALERTS, eval_time: 16m}

- name: a check fails
  interval: 1m
  input_series:
  - *leader
  - {series: 'noderepair_check_failed{pod="a",check="rules"}', values: 1+0x30}
  promql_expr_test:
  - {expr: *firing, eval_time: 9m}
  alert_rule_test:
  - alertname: NodeRepairCheckFailed
    eval_time: 10m
    exp_alerts:
    - exp_labels: {severity: warning, pod: a, check: rules}
      exp_annotations:
        summary: noderepair's check rules has failed.
        description: Run noderepair doctor in the leader's pod. It prints the fix.
