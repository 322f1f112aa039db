#!/bin/sh
# Restarts the container runtime that kubelet uses: containerd, CRI-O or Docker.
# A node may have several (Docker brings a containerd of its own), and the
# others are left alone.
set -u

shim=/var/run/dockershim.sock

fail() {
  echo "$1" >&2
  exit 1
}

installed() {
  [ "$(systemctl show -p LoadState "$1" 2>/dev/null)" = LoadState=loaded ]
}

# Prints the flags that kubelet runs with or, if it is down, would start with.
kubelet_flags() {
  pid=$(systemctl show -p MainPID kubelet.service | cut -d = -f 2)
  if [ -r "/proc/${pid:-0}/cmdline" ]; then
    tr '\0' ' ' <"/proc/$pid/cmdline"
  else
    cat /var/lib/kubelet/kubeadm-flags.env
    systemctl cat kubelet.service
  fi
}

# Prints the setting that names kubelet's runtime. A flag outranks the file.
runtime_setting() {
  flags=$(kubelet_flags | grep -v '^ *#')
  config=$(printf '%s\n' "$flags" | grep -oE -e '--config[= ][^ "]+' | tail -n 1)
  config=${config#--config?}
  {
    printf '%s\n' "$flags"
    grep -v '^ *#' "${config:-/var/lib/kubelet/config.yaml}"
  } | grep -oE 'container-runtime[= ]docker|container-runtime-endpoint[= ][^ ]+|containerRuntimeEndpoint"?: *[^ ]+' |
    head -n 1
}

# With no setting, kubelet uses Docker if it has dockershim (before 1.24) and
# containerd if not.
default_unit() {
  if [ -e "$shim" ]; then
    echo docker.service
  else
    echo containerd.service
  fi
}

setting=$(runtime_setting 2>/dev/null)
# Some nodes keep dockershim's socket as a link to their own runtime's.
case $setting in
'' | *dockershim.sock*) [ ! -L "$shim" ] || setting=$(readlink -m "$shim") ;;
esac
case $setting in
'') unit=$(default_unit) ;;
*/run/containerd/*) unit=containerd.service ;;
*crio*) unit=crio.service ;;
*docker*) unit=docker.service ;;
*) fail "Restarted nothing: kubelet's runtime ($setting) is not containerd, CRI-O or Docker." ;;
esac

installed "$unit" || fail "Restarted nothing: kubelet uses $unit, which is missing or masked on this node."

systemctl restart "$unit" || fail "Could not restart $unit. See: journalctl -u $unit"
systemctl is-active --quiet "$unit" || fail "Restarted $unit, but it stopped again. See: journalctl -u $unit"
echo "Restarted $unit."
