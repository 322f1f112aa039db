#!/bin/sh
# Prints what a person would look at first on a sick node. It only reads.
# The sections' byte limits add up to less than the 8 KB of output a job keeps.
set -u
PATH=$PATH:/usr/local/bin:/usr/bin:/bin

# Any of these commands can hang on a sick node.
bounded() {
  timeout -k 2 8 "$@" 2>&1
}

# section TITLE BYTES prints the end of its input under a heading.
section() {
  echo "== $1"
  cut -c 1-220 | tail -c "$2"
}

units() {
  for unit in kubelet containerd crio docker chronyd ntpd systemd-timesyncd; do
    state=$(bounded systemctl show -p LoadState -p ActiveState "$unit.service") || {
      echo "systemd did not answer. $state"
      return
    }
    case $state in
    *LoadState=not-found*) ;;
    *) echo "$unit: $(echo "$state" | grep '^ActiveState=' | cut -d = -f 2)" ;;
    esac
  done
}

clock() {
  date -u
  if command -v chronyc >/dev/null; then
    bounded chronyc -n tracking | grep -E '^(System time|Leap status|506)'
  else
    bounded timedatectl status | grep -i synchronized
  fi
}

# count WHAT COMMAND... prints how many ids the command lists, or why it failed.
count() {
  what=$1
  shift
  if listing=$(bounded "$@"); then
    echo "$what: $(printf '%s\n' "$listing" | grep -cE '^[0-9a-f]+$')"
  else
    echo "$what: failed with status $?: $(printf '%s\n' "$listing" | tail -n 1 | tail -c 150)"
  fi
}

containers() {
  count "running containers" crictl --timeout 6s ps -q
  count "all containers" crictl --timeout 6s ps -a -q
  count "sandboxes" crictl --timeout 6s pods -q
  if command -v ctr >/dev/null; then
    count "containers and sandboxes in containerd" ctr -n k8s.io containers ls -q
  fi
}

if ! command -v timeout >/dev/null; then
  echo "Collected nothing: this node has no timeout command. Install coreutils." >&2
  exit 1
fi

units | section Units 300
clock | section Clock 250
bounded df -h / /var/lib/kubelet | section Disk 350
bounded df -i / /var/lib/kubelet | section Inodes 350
{ bounded uptime; bounded free -m; } | section "Load and memory" 400
containers | section Containers 900
bounded journalctl --no-pager -q -n 8 -u kubelet | section "Kubelet log" 1600
bounded journalctl --no-pager -q -n 6 -u containerd -u crio -u docker | section "Runtime log" 1200
bounded journalctl --no-pager -q -n 6 -k -p warning | section "Kernel warnings" 1000
echo "Collected diagnostics and changed nothing."
