{{- $secrets := merge (pick .Values.slack "botToken" "appToken") .Values.nodeRepairer }}
{{- if and .Values.runInCluster (values $secrets | compact) }}
apiVersion: v1
kind: Secret
metadata:
  name: noderepair
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "noderepair.labels" . | nindent 4 }}
data:
  {{- range $key, $secret := $secrets }}
  {{- if $secret }}
  {{ $key }}: {{ b64enc $secret | quote }}
  {{- end }}
  {{- end }}
{{- end }}
