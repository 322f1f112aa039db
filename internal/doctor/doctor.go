// Package doctor checks an install, and names the cause and the fix of whatever is wrong with it.
// It changes nothing, except that a probe runs one harmless script.
package doctor

import (
	"time"

	"k8s.io/client-go/rest"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/healers"
)

// Status is how a check ended.
type Status string

// The statuses. Only Failed makes an install unwell.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Result is what one check found. It holds no secret.
type Result struct {
	// Check is a short fixed id, fit for a metric's label.
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Place is where the checks run, which decides what can be expected there.
type Place int

const (
	// Outside is a laptop, which may have no more than a kubeconfig.
	Outside Place = iota
	// InPod is the command in the bot's pod.
	InPod
	// InBot is the bot itself. It opens no socket to Slack, and needs no leader yet.
	InBot
)

// Config holds the bot's settings, any of which may be missing or wrong.
type Config struct {
	Place Place
	// SettingsErr is what was wrong with the flags and the environment.
	SettingsErr error
	// Cluster is nil if it could not be loaded, and then ClusterErr says why.
	Cluster    *rest.Config
	ClusterErr error
	Namespace  string
	StateFile  string

	Slack bot.Config
	// DigestChannels and Approvers are checked together with those that the rules name.
	DigestChannels, Approvers []string
	// Sockets is for InBot: num_connections from the hello on the bot's own socket, or 0 if it has none.
	Sockets int

	// Cloud needs no Jobs and no Cluster.
	Cloud                 healers.Config
	AllowCustomOperations bool
	// NoCloud is set if the install is meant to have no cloud credentials.
	NoCloud bool
	// ProbeNode, if set, is the node on which to run the probe.
	ProbeNode string

	// Timeout is the deadline of each check but the probe. The default is 15s.
	Timeout time.Duration
}
