{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: noderepair
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "noderepair.labels" . | nindent 4 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # The job is then "noderepair" in any namespace.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "noderepair.selector" . | nindent 6 }}
  podMetricsEndpoints:
  - port: metrics
    interval: {{ .Values.podMonitor.interval }}
{{- end }}
