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

{{/* What selects the bot's pods, and not the uninstall Job's. */}}
{{- define "noderepair.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/component: bot
{{- end }}

{{/* The namespace of the rules, the NodeJobs and the Lease. */}}
{{- define "noderepair.rulesNamespace" -}}
{{ .Values.rulesNamespace | default .Release.Namespace }}
{{- end }}

{{/* The metadata of what the uninstall Job needs, which must not outlast the Job. */}}
{{- define "noderepair.releaseMetadata" -}}
name: noderepair-release
labels:
  {{- include "noderepair.labels" . | nindent 2 }}
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-weight: "-1"
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end }}
