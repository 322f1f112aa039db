# The rules of default-node-repairer. A disruptive step asks a person first.
rules:
# A restart of the time daemon touches no workload, so it needs no wait and no approval.
- name: ntp
  detector:
    type: conditionType
    conditionType: NTPProblem
    paused: false
  healers:
  - type: nodejob
    nodeOperation: restart-ntpd
# The same, where the clock's trouble shows in another condition or in an event.
- name: clock-unsynced
  detector:
    type: cause
    cause: clock-unsynced
  healers:
  - type: nodejob
    nodeOperation: restart-ntpd
# Dead containers have made the runtime's list reply too large for the kubelet,
# and only removing them helps. The warning comes about two minutes before
# NotReady, so acting without a wait can keep the node Ready.
- name: runtime-message-too-large
  detector:
    type: cause
    cause: runtime-message-too-large
  healers:
  - type: nodejob
    nodeOperation: prune-containers
# A busy runtime can stall the PLEG for a moment, hence the wait. The kubelet is
# usually stuck on the runtime, so that is restarted first.
- name: pleg-unhealthy
  detector:
    type: cause
    cause: pleg-unhealthy
    for: 1m
  healers:
  - type: nodejob
    nodeOperation: restart-runtime
  - type: nodejob
    nodeOperation: restart-kubelet
  - type: nodejob
    nodeOperation: reboot
# The wait lets systemd bring a crashed runtime back by itself.
- name: runtime-down
  detector:
    type: cause
    cause: runtime-down
    for: 90s
  healers:
  - type: nodejob
    nodeOperation: restart-runtime
  - type: nodejob
    nodeOperation: reboot
# The wait outlasts a short break in the network or an ordinary reboot.
- name: kubelet-unreachable
  detector:
    type: cause
    cause: kubelet-unreachable
    for: 3m
  healers:
  - type: nodejob
    nodeOperation: restart-kubelet
  - type: nodejob
    nodeOperation: reboot
# The wait outlasts the restarts of an upgrade, and systemd's own.
- name: kubelet-unhealthy
  detector:
    type: cause
    cause: kubelet-unhealthy
    for: 3m
  healers:
  - type: nodejob
    nodeOperation: restart-kubelet
  - type: nodejob
    nodeOperation: reboot
# The kubelet tries again by itself for some minutes, and the wait outlasts that.
- name: csi-not-ready
  detector:
    type: cause
    cause: csi-not-ready
    for: 5m
  healers:
  - type: nodejob
    nodeOperation: restart-kubelet
# Pods are being evicted, so the kubelet's own clean-up gets only a moment.
# Images take the most space.
- name: disk-full
  detector:
    type: cause
    cause: disk-full
    for: 30s
  healers:
  - type: nodejob
    nodeOperation: prune-images
  - type: nodejob
    nodeOperation: vacuum-logs
  - type: nodejob
    nodeOperation: prune-containers
# As urgent as a full disk. Dead containers hold many small files.
- name: inodes-exhausted
  detector:
    type: cause
    cause: inodes-exhausted
    for: 30s
  healers:
  - type: nodejob
    nodeOperation: prune-containers
  - type: nodejob
    nodeOperation: prune-images
  - type: nodejob
    nodeOperation: vacuum-logs
# Only a reboot frees the tasks. The wait lets a node that panics reboot by itself.
- name: kernel-deadlock
  detector:
    type: cause
    cause: kernel-deadlock
    for: 90s
  healers:
  - type: nodejob
    nodeOperation: reboot
# A reboot checks and remounts the filesystem. The wait lets a failing disk show
# itself first, which no reboot cures.
- name: filesystem-readonly
  detector:
    type: cause
    cause: filesystem-readonly
    for: 90s
  healers:
  - type: nodejob
    nodeOperation: reboot
# The wait lets the driver recover the GPU, or report the errors that follow.
- name: gpu-fault
  detector:
    type: cause
    cause: gpu-fault
    for: 90s
  healers:
  - type: nodejob
    nodeOperation: reboot
# Without systemd no service can be restarted. The wait outlasts its re-executing
# itself. This rule is last, so that a diagnosed cause keeps its own ladder.
- name: systemd-offline
  detector:
    type: conditionType
    conditionType: SystemdOffline
    for: 90s
  healers:
  - type: nodejob
    nodeOperation: reboot
