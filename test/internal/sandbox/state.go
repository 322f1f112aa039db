package sandbox

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/fleet"
	"github.com/noderepair/noderepair/test/internal/machine"
)

// State is what the demo page shows beside the channel.
type State struct {
	Cluster    string                   `json:"cluster"`
	Channel    string                   `json:"channel"`
	Channels   []fakeslack.Conversation `json:"channels"`
	Kubeconfig string                   `json:"kubeconfig"`
	Kubectl    string                   `json:"kubectl"`
	Bot        BotState                 `json:"bot"`
	Outages    Outages                  `json:"outages"`
	Users      []User                   `json:"users"`
	Groups     []fakeslack.Group        `json:"groups"`
	Faults     []machine.Fault          `json:"faults"`
	Nodes      []NodeState              `json:"nodes"`
}

// BotState says whether the bot is alive, and whether Slack has a socket to it.
type BotState struct {
	Running   bool `json:"running"`
	Connected bool `json:"connected"`
}

// Outages says which services are down.
type Outages struct {
	Slack bool `json:"slack"`
	OOS   bool `json:"oos"`
	API   bool `json:"api"`
}

// User is a Slack user, and whether the sandbox lists them as an approver.
type User struct {
	fakeslack.User
	Approver bool `json:"approver"`
}

// NodeState is a node as the API server shows it, and the faults that its machine really has.
type NodeState struct {
	Name          string                 `json:"name"`
	Ready         corev1.ConditionStatus `json:"ready"`
	Unschedulable bool                   `json:"unschedulable"`
	// Conditions are the bad ones other than Ready.
	Conditions []corev1.NodeConditionType `json:"conditions"`
	Faults     []string                   `json:"faults"`
	Pods       int                        `json:"pods"`
	// DrainBlocked says that BlockDrain holds one of its pods.
	DrainBlocked bool `json:"drainBlocked"`
}

// State returns the present state. Deleted nodes are left out.
func (s *Sandbox) State() State {
	state := State{
		Cluster:    ClusterName,
		Channel:    fakeslack.ChannelName,
		Channels:   s.Slack.Conversations(),
		Kubeconfig: s.Kubeconfig,
		Kubectl:    s.Kubectl,
		Bot:        BotState{Running: s.BotRunning(), Connected: s.Slack.Connected()},
		Outages:    Outages{Slack: s.slackDown.Load(), OOS: s.oosDown.Load(), API: s.apiGate.isShut()},
		Groups:     s.Slack.Groups(),
		Faults:     machine.Faults(),
		Nodes:      []NodeState{},
	}
	for _, user := range s.Slack.Users() {
		state.Users = append(state.Users, User{User: user, Approver: slices.Contains(approvers, user.ID)})
	}
	for _, node := range s.fleet.Nodes() {
		if object := node.Object(); object != nil {
			state.Nodes = append(state.Nodes, nodeState(node, object))
		}
	}
	return state
}

func nodeState(node *fleet.Node, object *corev1.Node) NodeState {
	state := NodeState{
		Name:          node.Name,
		Ready:         fleet.Readiness(object.Status.Conditions),
		Unschedulable: object.Spec.Unschedulable,
		Conditions:    []corev1.NodeConditionType{},
		Faults:        append([]string{}, node.Machine.Report().Faults...),
		Pods:          len(node.Pods()),
		DrainBlocked:  slices.ContainsFunc(node.Pods(), isHeld),
	}
	for _, condition := range object.Status.Conditions {
		if condition.Type != corev1.NodeReady && isBad(condition) {
			state.Conditions = append(state.Conditions, condition.Type)
		}
	}
	return state
}

// isBad goes by the convention that a condition named for readiness is bad when False, and any other when True.
func isBad(condition corev1.NodeCondition) bool {
	if strings.HasSuffix(string(condition.Type), "Ready") {
		return condition.Status == corev1.ConditionFalse
	}
	return condition.Status == corev1.ConditionTrue
}
