apiVersion: v1
kind: ServiceAccount
metadata:
  name: noderepair
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "noderepair.labels" . | nindent 4 }}
