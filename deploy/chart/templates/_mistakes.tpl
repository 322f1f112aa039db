{{/* One line for each mistake that the schema cannot explain well. None repeats a secret.
A part that is left out altogether is for NOTES.txt, so that the chart renders with ACK's two values alone. */}}
{{- define "noderepair.mistakes" }}
{{- include "noderepair.slackMistakes" .Values }}
{{- include "noderepair.cloudMistakes" .Values }}
{{- include "noderepair.podMistakes" .Values }}
{{- end }}

{{- define "noderepair.hasSlack" }}{{ with .slack }}{{ if or .channel .botToken .appToken .existingSecret }}true{{ end }}{{ end }}{{ end }}

{{- define "noderepair.slackMistakes" }}
{{- with and (include "noderepair.hasSlack" .) .slack }}
{{- if not (regexMatch "^[CG][A-Z0-9]+$" .channel) }}
- Set slack.channel to the channel's id, such as C0123ABCD, not its name. It is at the bottom of the channel's details in Slack.
{{- end }}
{{- if .existingSecret }}
{{- if or .botToken .appToken }}
- Set slack.existingSecret or the two Slack tokens, not both.
{{- end }}
{{- else if and (hasPrefix "xapp-" .botToken) (hasPrefix "xoxb-" .appToken) }}
- slack.botToken and slack.appToken are swapped.
{{- else if not (and (hasPrefix "xoxb-" .botToken) (hasPrefix "xapp-" .appToken)) }}
- Set slack.botToken (xoxb-…) and slack.appToken (xapp-…), or name a Secret with those keys in slack.existingSecret.
{{- end }}
{{- end }}
{{- range $i, $id := .approvers }}
{{- if not (regexMatch "^[UWS][A-Z0-9]+$" $id) }}
- approvers[{{ $i }}] is not a Slack id. Use "Copy member ID" in a profile (U0123ABCD) or "Copy group ID" (S0123ABCD).
{{- end }}
{{- end }}
{{- end }}

{{- define "noderepair.cloudMistakes" }}
{{- $key := .nodeRepairer }}
{{- with .cloud }}
{{- $anyKey := or $key.accessKey $key.accessSecret }}
{{- if ne .credentials "access-key" }}
{{- if or $anyKey .existingSecret }}
- cloud.credentials={{ .credentials }} uses no access key. Remove nodeRepairer.accessKey, nodeRepairer.accessSecret and cloud.existingSecret.
{{- end }}
{{- else if and $anyKey .existingSecret }}
- Set cloud.existingSecret or the nodeRepairer values, not both.
{{- else if and $anyKey (not (and $key.accessKey $key.accessSecret)) }}
- Set nodeRepairer.accessKey and nodeRepairer.accessSecret, or cloud.existingSecret. Or set cloud.credentials to rrsa, ecs-ram-role or none.
{{- end }}
{{- if eq .credentials "rrsa" }}
{{- if not (and .rrsa.roleArn .rrsa.oidcProviderArn) }}
- cloud.credentials=rrsa needs cloud.rrsa.roleArn and cloud.rrsa.oidcProviderArn.
{{- end }}
{{- else if or .rrsa.roleArn .rrsa.oidcProviderArn }}
- cloud.rrsa counts only with cloud.credentials=rrsa. Set that, or remove it.
{{- end }}
{{- if ne (eq .credentials "ecs-ram-role") (not (empty .ramRole)) }}
- Set cloud.credentials=ecs-ram-role and cloud.ramRole, the name of the nodes' RAM role, together.
{{- end }}
{{- end }}
{{- end }}

{{- define "noderepair.podMistakes" }}
{{- if contains "@" .proxy.url }}
- proxy.url holds a password, which would show in the pod. Put the URL in a Secret under the key url, and set proxy.existingSecret.
{{- else if and .proxy.url .proxy.existingSecret }}
- Set proxy.url or proxy.existingSecret, not both.
{{- end }}
{{- if and .networkPolicy.enabled .proxy.existingSecret (not .networkPolicy.extraEgress) }}
- The NetworkPolicy would block the proxy, whose port is in a Secret. Allow it in networkPolicy.extraEgress.
{{- end }}
{{- end }}
