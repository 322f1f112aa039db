{{- if .Values.runInCluster }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: noderepair
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "noderepair.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # A bot that cannot start must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "noderepair.selector" . | nindent 6 }}
{{- end }}
