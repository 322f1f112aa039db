package impact

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func (a *assessment) deviceJobs() []string {
	hits := a.tenants(func(h *hit) bool { return holdsDevices(h.Pod) })
	for _, h := range hits {
		a.stake(losesWork, "hits the GPU or device job "+short(nameOf(h)))
		a.grave["a GPU or device job in "+h.Namespace] = true
		h.note(losesWork, "holds a GPU or other device")
	}
	return listed("GPU or device jobs, whose unsaved work is lost", hits)
}

func (a *assessment) unowned() []string {
	hits := a.tenants(func(h *hit) bool { return h.workload.kind == "" })
	for _, h := range hits {
		a.stake(losesPod, "hits "+short(nameOf(h))+", which has no controller")
		a.grave["a pod with no controller in "+h.Namespace] = true
		h.worst = min(h.worst, losesPod)
	}
	if a.Plan.Evicts {
		return listed("No controller, so gone for good", hits)
	}
	return listed("No controller, so not replaced if lost", hits)
}

func (a *assessment) protected() []string {
	hits := a.tenants(func(h *hit) bool { return isProtected(h.Pod, a.Protected) })
	for _, h := range hits {
		a.stake(losesPod, "hits the protected pod "+short(nameOf(h)))
		h.note(losesPod, "protected")
	}
	return listed("Protected, and still running", hits)
}

// localData counts the volumes that do not follow their pods. A restart in place keeps them all.
func (a *assessment) localData() []string {
	if !a.Plan.MovesPods() {
		return nil
	}
	emptyDirFate, hostPathFate := "may be lost", "may be left behind"
	if a.Plan.Evicts {
		emptyDirFate, hostPathFate = "will be lost", "will be left behind"
	}
	var parts []string
	for _, kind := range []struct {
		name, fate string
		is         func(corev1.Volume) bool
	}{
		{"emptyDir", emptyDirFate, func(v corev1.Volume) bool { return v.EmptyDir != nil }},
		{"hostPath", hostPathFate, func(v corev1.Volume) bool { return v.HostPath != nil }},
		{"disk", "will stay attached", a.staysAttached},
	} {
		total := 0
		for _, h := range a.tenants(func(*hit) bool { return true }) {
			if n := countVolumes(h.Pod, kind.is); n > 0 {
				total += n
				h.note(losesData, count(n, kind.name)+" "+kind.fate)
			}
		}
		if total > 0 {
			parts = append(parts, count(total, kind.name)+" "+kind.fate)
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return []string{"Local data: " + strings.Join(parts, "; ")}
}

// staysAttached reports whether the volume is a claimed disk that goes down with the machine, since no drain frees it.
func (a *assessment) staysAttached(v corev1.Volume) bool {
	return a.Plan.Reboots && !a.Plan.Evicts && (v.PersistentVolumeClaim != nil || v.Ephemeral != nil)
}

func (a *assessment) keepsDisk(h *hit) bool {
	return slices.ContainsFunc(h.Spec.Volumes, a.staysAttached)
}

func countVolumes(pod *corev1.Pod, is func(corev1.Volume) bool) int {
	n := 0
	for _, volume := range pod.Spec.Volumes {
		if is(volume) {
			n++
		}
	}
	return n
}
