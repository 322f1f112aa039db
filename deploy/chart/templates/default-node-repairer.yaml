{{- if .Values.defaultRules.enabled -}}
apiVersion: nodes.alibabacloud.com/v1beta1
kind: NodeRepairer
metadata:
  name: default-node-repairer
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "noderepair.labels" . | nindent 4 }}
spec:
  mode: {{ .Values.mode }}
  limits:
    maxUnhealthy: 20%
    maxDisrupted: 1
    maxAttempts: 3
  rules:
  # A restart of the time daemon touches no workload, so it needs no wait and no approval.
  - name: ntp
    detector:
      type: conditionType
      conditionType: NTPProblem
      paused: false
    healers:
    - type: nodejob
      nodeOperation: restart-ntpd
  # Dead containers have made the runtime's list reply too large for the kubelet,
  # and only removing them helps. The warning comes about two minutes before
  # NotReady, so acting without a wait can keep the node Ready.
  - name: runtime-message-too-large
    detector:
      type: cause
      cause: runtime-message-too-large
    healers:
    - type: nodejob
      nodeOperation: prune-containers
  # A busy runtime can stall the PLEG for a moment, hence the wait. The kubelet is
  # usually stuck on the runtime, so that is restarted first, once a person agrees.
  - name: pleg-unhealthy
    detector:
      type: cause
      cause: pleg-unhealthy
      for: 1m
    healers:
    - type: nodejob
      nodeOperation: restart-runtime
    - type: nodejob
      nodeOperation: restart-kubelet
{{- else if ne .Values.mode "repair" }}
{{- fail "mode is kept on default-node-repairer, which defaultRules.enabled=false leaves out: set spec.mode on your own default-node-repairer instead" }}
{{- end }}
