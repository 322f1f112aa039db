apiVersion: nodes.alibabacloud.com/v1beta1
kind: NodeOperation
metadata:
  name: restart-ntpd-20200905220953
  namespace: kube-system
spec:
  args: ""
  batch: [1, 10, 50, 200]
  content: c3lzdGVtY3RsIHJlc3RhcnQgY2hyb255ZC5zZXJ2aWNl
  forward: auto
  internal: 60
  retry: 3
  timeout: 60
  version: "20200905220953"
