{{/* The labels of every resource. */}}
{{- define "noderepair.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The subjects of every binding: the bot's ServiceAccount. */}}
{{- define "noderepair.subjects" -}}
- kind: ServiceAccount
  name: noderepair
  namespace: {{ .Release.Namespace | quote }}
{{- end }}
