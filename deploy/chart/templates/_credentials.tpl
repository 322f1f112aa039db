{{/* Secrets are files, because the kubelet keeps those current and a variable is read only once. */}}
{{- define "noderepair.credentialsDir" }}/var/run/secrets/noderepair{{ end }}

{{- define "noderepair.credentialVariables" }}
{{- $dir := include "noderepair.credentialsDir" . }}
- name: NODEREPAIR_SLACK_BOT_TOKEN_FILE
  value: {{ $dir }}/botToken
- name: NODEREPAIR_SLACK_APP_TOKEN_FILE
  value: {{ $dir }}/appToken
{{- if eq .Values.cloud.credentials "access-key" }}
- name: ALIBABA_CLOUD_ACCESS_KEY_ID_FILE
  value: {{ $dir }}/accessKey
- name: ALIBABA_CLOUD_ACCESS_KEY_SECRET_FILE
  value: {{ $dir }}/accessSecret
{{- else if eq .Values.cloud.credentials "rrsa" }}
- name: ALIBABA_CLOUD_ROLE_ARN
  value: {{ .Values.cloud.rrsa.roleArn | quote }}
- name: ALIBABA_CLOUD_OIDC_PROVIDER_ARN
  value: {{ .Values.cloud.rrsa.oidcProviderArn | quote }}
- name: ALIBABA_CLOUD_OIDC_TOKEN_FILE
  value: {{ $dir }}/oidcToken
{{- end }}
{{- end }}

{{/* The Secrets are optional, so that the bot starts and names a missing one. Otherwise the pod would hang in ContainerCreating. */}}
{{- define "noderepair.credentialSources" -}}
- secret:
    name: {{ .Values.slack.existingSecret | default "noderepair" | quote }}
    optional: true
    items:
    - {key: botToken, path: botToken}
    - {key: appToken, path: appToken}
{{- if eq .Values.cloud.credentials "access-key" }}
- secret:
    name: {{ .Values.cloud.existingSecret | default "noderepair" | quote }}
    optional: true
    items:
    - {key: accessKey, path: accessKey}
    - {key: accessSecret, path: accessSecret}
{{- else if eq .Values.cloud.credentials "rrsa" }}
- serviceAccountToken:
    audience: sts.aliyuncs.com
    expirationSeconds: 3600
    path: oidcToken
{{- end }}
{{- end }}
