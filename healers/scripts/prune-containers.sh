#!/bin/sh
# Removes dead containers and sandboxes until the runtime's list replies fit in
# a gRPC message again. While one is too large, kubelet sees no containers and
# cannot clean up, and no restart or reboot helps.
#
# CRI cannot give the full list then, so the ids come from containerd's own API.
# Removal still goes through CRI, which keeps listing whatever ctr removes.
set -u
PATH=$PATH:/usr/local/bin:/usr/bin:/bin

# Dead containers hold logs and restart counts, so stop at this share of the
# limit and leave the rest to kubelet's garbage collection.
target_percent=90
batch_size=100
# No step starts after this, which leaves the slowest one time to end before
# the job's time-out of 600 s.
deadline=$(($(date +%s) + 390))

removed_containers=0
removed_sandboxes=0

progress() {
  case $removed_containers,$removed_sandboxes in
  0,0) echo "Removed nothing" ;;
  *,0) echo "Removed $removed_containers dead containers" ;;
  0,*) echo "Removed $removed_sandboxes dead sandboxes" ;;
  *) echo "Removed $removed_containers dead containers and $removed_sandboxes dead sandboxes" ;;
  esac
}

# Stops with the reason, after the last error that a command gave.
fail() {
  tail -n 1 "$work/errors" | cut -c 1-400 >&2
  echo "$(progress); $1" >&2
  exit 1
}

in_time() {
  [ "$(date +%s)" -lt "$deadline" ]
}

cri() {
  timeout -k 2 25 crictl --timeout 20s "$@" 2>"$work/errors"
}

# Succeeds if the list of $kind is too large, and then sets size and limit.
too_large() {
  case $kind in
  container) cri ps -a -q ;;
  sandbox) cri pods -q ;;
  esac >/dev/null && return 1
  sizes=$(grep -oE 'larger than max \([0-9]+ vs\. [0-9]+' "$work/errors" | tail -n 1)
  [ -n "$sizes" ] || fail "the runtime does not answer crictl. Check that it is running."
  sizes=${sizes#*\(}
  size=${sizes%% *}
  limit=${sizes##* }
}

# Writes the id of every $kind to "candidates", with the containers of live pods
# last and oldest first: their history is the most likely to be missed.
list_candidates() {
  command -v ctr >/dev/null || fail "the $kind list is too large, and without containerd's ctr it cannot be read."
  timeout -k 2 90 ctr -n k8s.io containers ls -q "labels.\"io.cri-containerd.kind\"==$kind" \
    >"$work/all" 2>"$work/errors" || fail "ctr could not list what containerd holds."
  [ -s "$work/all" ] || fail "the $kind list is too large, but kubelet's runtime is not the containerd that ctr reaches."
  : >"$work/history"
  if [ "$kind" = container ]; then
    cri pods -q --state ready | timeout -k 2 45 xargs -r -n 1 crictl ps -a -q --pod 2>/dev/null | tac >"$work/history"
  fi
  grep -vxFf "$work/history" "$work/all" | cat - "$work/history" >"$work/candidates"
}

# Writes to "in-use" the ids of ready sandboxes, of containers that have not
# exited, and of those containers' sandboxes: removing a sandbox kills what it
# holds, even when it is not ready. States are asked for in the order that a
# container passes through them, so none slips between two questions.
list_in_use() {
  {
    cri ps -o json --state created &&
      cri ps -o json --state unknown &&
      cri ps -o json --state running &&
      cri pods -q --state ready
  } >"$work/live" || fail "the runtime could not say which containers are in use."
  grep -oE '[0-9a-f]{64}' "$work/live" >"$work/in-use"
  [ $? -le 1 ] || fail "the list of containers in use could not be saved."
}

# remove_batch IDS MOST removes at most MOST dead ones of the comma-separated IDS
# and counts them off from surplus. crictl's status is no guide: it also fails
# when kubelet's garbage collection got to one of them first.
remove_batch() {
  list_in_use
  case $kind in
  container) verb='rm' ;;
  sandbox) verb='rmp' ;;
  esac
  count=$(echo "$1" | tr , '\n' | grep -vxFf "$work/in-use" | head -n "$2" |
    timeout -k 2 60 xargs -r crictl --timeout 50s "$verb" 2>"$work/errors" | grep -cE '[0-9a-f]{64}$')
  surplus=$((surplus - count))
  case $kind in
  container) removed_containers=$((removed_containers + count)) ;;
  sandbox) removed_sandboxes=$((removed_sandboxes + count)) ;;
  esac
}

# Removes as many as would bring the list to its target if all were of one size.
remove_surplus() {
  list_candidates
  total=$(wc -l <"$work/all")
  surplus=$((total * (size - limit * target_percent / 100) / size + 1))
  for batch in $(xargs -r -n "$batch_size" <"$work/candidates" | tr ' ' ,); do
    if [ "$surplus" -le 0 ] || ! in_time; then
      break
    fi
    remove_batch "$batch" "$surplus"
  done
  grep -iE 'error|fatal' "$work/errors" | grep -v NotFound | tail -n 1 | cut -c 1-400
}

prune() {
  kind=$1
  size_before=
  while too_large; do
    still="the $kind list still does not fit ($size of $limit bytes)"
    in_time || fail "time ran out and $still. Run this again to go on."
    [ -z "$size_before" ] || [ "$size" -lt "$size_before" ] ||
      fail "$still and is not shrinking. Look for what keeps creating them or blocks their removal."
    size_before=$size
    remove_surplus
  done
}

# /run is in memory, so this works on a full disk too.
if ! command -v crictl >/dev/null || ! work=$(mktemp -d /run/noderepair-prune.XXXXXX); then
  echo "Removed nothing; this needs crictl and a writable /run." >&2
  exit 1
fi
trap 'rm -rf "$work"' EXIT

prune container
prune sandbox

if [ $((removed_containers + removed_sandboxes)) -eq 0 ]; then
  echo "Removed nothing; the runtime's lists fit."
else
  echo "$(progress); the list fits again."
fi
