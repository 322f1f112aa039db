#!/bin/sh
# Restarts kubelet. Running containers stay up.
#
# It does not make systemd reload its unit files: on some nodes a reload takes
# GPUs and other devices away from running containers.
set -u

unit=kubelet.service

fail() {
  echo "$1" >&2
  exit 1
}

[ "$(systemctl show -p LoadState "$unit" 2>/dev/null)" = LoadState=loaded ] ||
  fail "Restarted nothing: $unit is missing or masked on this node."

systemctl restart "$unit" || fail "Could not restart $unit. See: journalctl -u $unit"
systemctl is-active --quiet "$unit" || fail "Restarted $unit, but it stopped again. See: journalctl -u $unit"
echo "Restarted $unit."
