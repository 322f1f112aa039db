{{/* The flags are variables and not arguments, so that `kubectl exec … doctor` sees them too. */}}
{{- define "noderepair.environment" -}}
{{- $v := .Values }}
{{- $flags := dict
  "allowCustomOperations" $v.allowCustomOperations
  "approvers" (join "," $v.approvers)
  "cloudCredentials" $v.cloud.credentials
  "clusterName" $v.clusterName
  "digest" (join ";" $v.digests)
  "kubeconfig" $v.kubeconfig
  "listen" (printf ":%d" (int $v.port))
  "logLevel" $v.logLevel
  "namespace" (include "noderepair.rulesNamespace" .)
  "nodeName" $v.nodeName
  "oosEndpoint" $v.cloud.oosEndpoint
  "oosVpc" $v.cloud.vpc
  "ramRole" $v.cloud.ramRole
  "slackApiUrl" $v.slack.apiUrl
  "slackChannel" $v.slack.channel
  "slackCommand" $v.slack.command
  "stateFile" $v.stateFile }}
{{- range $flag, $duration := $v.timing }}
{{- $_ := set $flags $flag (toString $duration) }}
{{- end }}
{{- range $flag, $value := $flags }}
{{- if $value }}
- name: NODEREPAIR_{{ snakecase $flag | upper }}
  value: {{ $value | quote }}
{{- end }}
{{- end }}
{{- if not $v.nodeName }}
- name: NODEREPAIR_NODE_NAME
  valueFrom:
    fieldRef:
      fieldPath: spec.nodeName
{{- end }}
- name: POD_IP
  valueFrom:
    fieldRef:
      fieldPath: status.podIP
# The brackets suit both IPv4 and IPv6.
- name: NODEREPAIR_PEER_LISTEN
  value: "[$(POD_IP)]:{{ int $v.peerPort }}"
{{- include "noderepair.credentialVariables" . }}
{{- include "noderepair.proxyVariables" $v.proxy }}
{{- with $v.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "noderepair.proxyVariables" }}
{{- if or .url .existingSecret }}
- name: HTTPS_PROXY
  {{- if .url }}
  value: {{ .url | quote }}
  {{- else }}
  valueFrom:
    secretKeyRef:
      name: {{ .existingSecret | quote }}
      key: url
  {{- end }}
# The kubelet fills in the API server's address. The next is ECS's metadata service.
- name: NO_PROXY
  value: {{ concat (list "$(KUBERNETES_SERVICE_HOST)" "100.100.100.200" ".svc" ".cluster.local") (.noProxy | default list) | join "," | quote }}
{{- end }}
{{- end }}
