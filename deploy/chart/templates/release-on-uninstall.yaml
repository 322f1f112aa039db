{{- /*
This runs after the delete, because a bot that still led would take a lifted cordon
for a person's no. By then the bot's RBAC is gone, so the Job brings its own.
*/}}
{{- if and .Values.runInCluster .Values.releaseOnUninstall.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "noderepair.releaseMetadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "noderepair.releaseMetadata" . | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [noderepair]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "noderepair.releaseMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: noderepair-release
subjects:
- kind: ServiceAccount
  name: noderepair-release
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: noderepair-release
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "noderepair.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-delete
    # A failed Job stays for a day, to be looked at.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  # This also ends a Job whose pod cannot be scheduled or cannot pull its image.
  activeDeadlineSeconds: {{ int .Values.releaseOnUninstall.timeoutSeconds }}
  backoffLimit: 2
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        {{- include "noderepair.labels" . | nindent 8 }}
        app.kubernetes.io/component: release
    spec:
      serviceAccountName: noderepair-release
      restartPolicy: Never
      {{- include "noderepair.pod" . | nindent 6 }}
      tolerations:
      # The only node left may be one that the bot has cordoned.
      - {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
      {{- with .Values.tolerations }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      containers:
      - name: release
        {{- include "noderepair.container" . | nindent 8 }}
        args:
        - release
        - --apply
        - --wait={{ int .Values.releaseOnUninstall.timeoutSeconds }}s
        - --namespace={{ include "noderepair.rulesNamespace" . }}
{{- end }}
