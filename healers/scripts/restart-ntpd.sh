#!/bin/sh
# Restarts the node's time daemon: the active one, or else the enabled one, or
# else one that is installed.
set -u

fail() {
  echo "$1" >&2
  exit 1
}

installed() {
  [ "$(systemctl show -p LoadState "$1" 2>/dev/null)" = LoadState=loaded ]
}

active() {
  systemctl is-active --quiet "$1" 2>/dev/null
}

enabled() {
  systemctl is-enabled --quiet "$1" 2>/dev/null
}

# Starting one daemon stops another, so the one in use outranks one that is only
# there. systemd-timesyncd comes last: it is often installed beside another.
time_daemon() {
  for is in active enabled installed; do
    for name in chronyd chrony ntpd ntpsec ntp openntpd systemd-timesyncd; do
      if "$is" "$name.service"; then
        echo "$name.service"
        return 0
      fi
    done
  done
  return 1
}

unit=$(time_daemon) || fail "Restarted nothing: systemd knows no time daemon on this node. Install chrony."
if [ "$unit" = chronyd.service ]; then
  systemctl restart chronyd.service
else
  systemctl restart "$unit"
fi || fail "Could not restart $unit. See: journalctl -u $unit"

active "$unit" || fail "Restarted $unit, but it stopped again. See: journalctl -u $unit"
echo "Restarted $unit."
