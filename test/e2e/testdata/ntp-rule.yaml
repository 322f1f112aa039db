# A rule in the form that ACK Node Repairer's users have: no name, no mode, no limits.
apiVersion: nodes.alibabacloud.com/v1beta1
kind: NodeRepairer
metadata: {name: default-node-repairer, namespace: kube-system}
spec:
  rules:
    - detector: {type: conditionType, conditionType: NTPProblem, paused: false}
      healers:
        - {type: nodejob, nodeOperation: restart-ntpd}
