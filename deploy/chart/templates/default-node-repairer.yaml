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
  {{- .Files.Get "default-rules.yaml" | trim | nindent 2 }}
{{- else if ne .Values.mode "repair" }}
{{- fail "mode is kept on default-node-repairer, which defaultRules.enabled=false leaves out: set spec.mode on your own default-node-repairer instead" }}
{{- end }}
