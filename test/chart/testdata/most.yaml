# On top of least.yaml: everything optional that needs no other CRD.
approvers: [U0123ABCD, S0456EFGH]
digests: ["0 9 * * MON,FRI Asia/Shanghai", "0 18 * * *"]
allowCustomOperations: true
logLevel: debug
timing: {keepJobs: 0}
cloud: {vpc: true}
image: {repository: registry.example/noderepair, pullSecrets: [pull]}
proxy: {url: "http://127.0.0.1:3128", noProxy: [.corp]}
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {team: monitoring}}}]
  extraEgress: [{ports: [{port: 8443}]}]
tolerations: [{key: infra, operator: Exists}]
affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: infra, operator: Exists}]}}]}}
podLabels: {team: platform}
podAnnotations: {owner: platform}
extraEnv: [{name: SSL_CERT_DIR, value: /ca}]
extraVolumes: [{name: ca, configMap: {name: ca}}]
extraVolumeMounts: [{name: ca, mountPath: /ca}]
