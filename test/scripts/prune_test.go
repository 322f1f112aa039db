package scripts_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/noderepair/noderepair/test/internal/machine"
)

const (
	prune            = "prune-containers"
	tooManyCtrs      = "runtime-message-too-large"
	tooManySandboxes = "runtime-message-too-large-sandboxes"

	// listInUse lists what must never go, with the sandbox that is not ready but holds a running container.
	listInUse = `crictl ps -q; crictl ps -q --state created; crictl pods -q --state ready
		crictl pods -q --label io.kubernetes.pod.name=straggler`
	listHistory = `crictl ps -q --state exited --label io.kubernetes.pod.name=web`
)

func (n node) held() int {
	n.t.Helper()
	count, err := strconv.Atoi(n.sh("ctr -n k8s.io containers ls -q | wc -l"))
	if err != nil {
		n.t.Fatal(err)
	}
	return count
}

// checkSpared fails if any command so far named one of the ids.
func (n node) checkSpared(ids string) {
	n.t.Helper()
	commands := strings.Join(n.Commands(), "\n")
	for id := range strings.FieldsSeq(ids) {
		if strings.Contains(commands, id) {
			n.t.Errorf("tried to remove %s", id)
		}
	}
}

var removal = regexp.MustCompile(`^crictl --timeout \w+ rmp?( [0-9a-f]+)+$`)

func TestPruneCures(t *testing.T) {
	for faults, want := range map[string]string{
		tooManyCtrs:                          `^Removed (\d+) dead containers; the list fits again\.\n$`,
		tooManyCtrs + "-early":               `^Removed (\d+) dead containers; the list fits again\.\n$`,
		tooManySandboxes:                     `^Removed (\d+) dead sandboxes; the list fits again\.\n$`,
		tooManyCtrs + " " + tooManySandboxes: `^Removed (\d+) dead containers and (\d+) dead sandboxes; the list fits again\.\n$`,
	} {
		t.Run(faults, func(t *testing.T) {
			n := newNode(t, machine.Config{}, strings.Fields(faults)...)
			spared, before := n.sh(listInUse+";"+listHistory), n.held()

			out := n.run(prune, 0, "Removed ")
			check(t, "faults", nil, n.Report().Faults)
			n.checkSpared(spared)
			check(t, "left in /run", "", n.sh("ls /run"))

			counts := regexp.MustCompile(want).FindStringSubmatch(out)
			if counts == nil {
				t.Fatalf("got %q, want %s", out, want)
			}
			gone, claimed := before-n.held(), 0
			for _, count := range counts[1:] {
				number, _ := strconv.Atoi(count)
				claimed += number + 1 // kubelet wins one race for each list
			}
			check(t, "removed", gone, claimed)
			if percent := 100 * gone / before; percent != 10 {
				t.Errorf("removed %d%%, want a margin of 10%% and the rest spared", percent)
			}

			commands := n.Commands()
			if len(commands) > gone/50 || slices.ContainsFunc(commands, func(c string) bool { return !removal.MatchString(c) }) {
				t.Errorf("want only plain removals, in batches; got %d commands such as %.80q", len(commands), commands[0])
			}
			n.run(prune, 0, "Removed nothing; the runtime's lists fit.")
			check(t, "commands after a second run", len(commands), len(n.Commands()))
		})
	}
}

// Here the few ids to spare come first in ctr's list, where the prune starts.
func TestPruneSparesWhatIsInUse(t *testing.T) {
	for fault, kind := range map[string]string{tooManyCtrs: "container", tooManySandboxes: "sandbox"} {
		t.Run(kind, func(t *testing.T) {
			n := newNode(t, machine.Config{}, fault)
			inUse, history := n.sh(listInUse), n.sh(listHistory)
			if kind == "sandbox" {
				history = "" // ctr does not list a container as a sandbox
			}
			ctrListsFirst := fmt.Sprintf(`timeout() {
				[ "$4" = ctr ] && printf '%%s\n' %s
				command timeout "$@"
			}`, strings.Join(strings.Fields(history+" "+inUse), " "))
			n.runAfter(ctrListsFirst, prune, 0, "Removed ")
			n.checkSpared(inUse + " " + history)
			check(t, "in use", inUse, n.sh(listInUse))
		})
	}
}

func TestPruneAfterARebootLetsPodsStart(t *testing.T) {
	n := newNode(t, machine.Config{}, tooManyCtrs, tooManySandboxes)
	n.Reboot()
	n.run(prune, 0, "Removed ")
	check(t, "faults", nil, n.Report().Faults)
	n.sh(`[ -n "$(crictl ps -q)" ]`)
}

func TestPruneStopsInTimeAndSaysHowFarItGot(t *testing.T) {
	n := newNode(t, machine.Config{RemovalTime: 25 * time.Second}, tooManyCtrs)
	before := n.held()
	out := n.run(prune, 1, "Removed ")
	want := fmt.Sprintf("Removed %d dead containers; time ran out and the container list still does not fit", before-n.held())
	if !strings.HasPrefix(lastLine(out), want) {
		t.Errorf("got %q, want %q", out, want)
	}
}

func TestPruneFailsIfTheListStaysTooLarge(t *testing.T) {
	n := newNode(t, machine.Config{})
	n.breakWith(tooManyCtrs, "nothing")
	out := n.run(prune, 1, "Removed ")
	if !strings.Contains(lastLine(out), "the container list still does not fit (16797216 of 16777216 bytes) and is not shrinking") {
		t.Errorf("got %q", out)
	}
}

func TestPruneSaysWhyItCanDoNothing(t *testing.T) {
	for want, n := range map[string]node{
		"this needs crictl":           newNode(t, machine.Config{Missing: []string{"crictl"}}),
		"the runtime does not answer": newNode(t, machine.Config{}, "runtime-down"),
		"the container list is too large, and without containerd's ctr": newNode(t, machine.Config{Runtime: "crio"}, tooManyCtrs),
		"the container list is too large, but kubelet's runtime is not": newNode(t, machine.Config{Runtime: "docker"}, tooManyCtrs),
	} {
		n.run(prune, 1, "Removed nothing; "+want)
		check(t, "commands", nil, n.Commands())
	}
}

func TestPruneRemovesNothingUnlessItKnowsWhatIsInUse(t *testing.T) {
	n := newNode(t, machine.Config{}, tooManySandboxes)
	const runningIsUnknown = `timeout() { case $* in *'--state running') return 1 ;; esac; command timeout "$@"; }`
	n.runAfter(runningIsUnknown, prune, 1, "Removed nothing; the runtime could not say which containers are in use.")
	check(t, "commands", nil, n.Commands())
}
