{{- /*
An install hook is no part of the release, so no upgrade, rollback or uninstall
touches what the user has made of it. If it exists already, an install fails
rather than replace other rules.
*/}}
{{- if .Values.defaultRules.enabled }}
apiVersion: nodes.alibabacloud.com/v1beta1
kind: NodeRepairer
metadata:
  name: default-node-repairer
  namespace: {{ include "noderepair.rulesNamespace" . | quote }}
  annotations:
    helm.sh/hook: pre-install
    # Helm's default would delete the user's rules before a second install.
    helm.sh/hook-delete-policy: hook-failed
    # Argo CD would run the hook at every sync.
    argocd.argoproj.io/hook: Skip
spec:
  mode: {{ .Values.defaultRules.initialMode }}
  limits:
    maxUnhealthy: 20%
    maxDisrupted: 1
    maxAttempts: 3
  {{- .Files.Get "default-rules.yaml" | trim | nindent 2 }}
{{- else if ne .Values.defaultRules.initialMode "repair" }}
{{- fail "defaultRules.initialMode is kept on default-node-repairer, which defaultRules.enabled=false leaves out. Set spec.mode on your own default-node-repairer instead." }}
{{- end }}
