#!/bin/sh
# Restarts the node's time daemon: chronyd, or else the one that it has.
set -u

fail() {
  echo "$1" >&2
  exit 1
}

installed() {
  [ "$(systemctl show -p LoadState "$1" 2>/dev/null)" = LoadState=loaded ]
}

# systemd-timesyncd comes last: it is often installed, unused, beside another.
other_daemon() {
  for name in chrony ntpd ntpsec ntp openntpd systemd-timesyncd; do
    if installed "$name.service"; then
      echo "$name.service"
      return 0
    fi
  done
  return 1
}

if installed chronyd.service; then
  unit=chronyd.service
  systemctl restart chronyd.service
elif unit=$(other_daemon); then
  systemctl restart "$unit"
else
  fail "Restarted nothing: systemd knows no time daemon on this node. Install chrony."
fi || fail "Could not restart $unit. See: journalctl -u $unit"

systemctl is-active --quiet "$unit" || fail "Restarted $unit, but it stopped again. See: journalctl -u $unit"
echo "Restarted $unit."
