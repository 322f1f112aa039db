{{- if and .Values.runInCluster .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: noderepair
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "noderepair.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "noderepair.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports:
    - {protocol: TCP, port: {{ .Values.port }}}
    {{- with .Values.networkPolicy.metricsFrom }}
    from:
    {{- toYaml . | nindent 4 }}
    {{- end }}
  # A standby copies the leader's state file.
  - from:
    - podSelector:
        matchLabels:
          {{- include "noderepair.selector" . | nindent 10 }}
    ports:
    - {protocol: TCP, port: {{ .Values.peerPort }}}
  egress:
  # DNS, Slack, the cloud and the API server have no fixed addresses, so only ports are named.
  - ports:
    - {protocol: UDP, port: 53}
    - {protocol: TCP, port: 53}
    - {protocol: TCP, port: 443}
    - {protocol: TCP, port: 6443}
    {{- with .Values.proxy.url }}
    - {protocol: TCP, port: {{ regexFind ":[0-9]+$" (urlParse .).host | trimPrefix ":" | default (hasPrefix "https:" . | ternary 443 80) }}}
    {{- end }}
  - to:
    - podSelector:
        matchLabels:
          {{- include "noderepair.selector" . | nindent 10 }}
    ports:
    - {protocol: TCP, port: {{ .Values.peerPort }}}
  {{- if eq .Values.cloud.credentials "ecs-ram-role" }}
  - to:
    - ipBlock: {cidr: 100.100.100.200/32}
    ports:
    - {protocol: TCP, port: 80}
  {{- end }}
  {{- with .Values.networkPolicy.extraEgress }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
