package leader

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// annotationReplicas lists the replicas on the Lease, oldest first. Whoever may write the
// Lease can take over anyway, so being listed there is what makes a replica trusted.
const annotationReplicas = "nodes.alibabacloud.com/replicas"

// annotationNewest is the time of the leader's last audit record, by which a state file is known to be old.
const annotationNewest = "nodes.alibabacloud.com/newest-record"

// maxReplicas bounds the list, from which a replica that is killed cannot strike itself.
const maxReplicas = 10

// Replica is how one replica is reached and recognised.
type Replica struct {
	Identity string `json:"identity"`
	// Address is empty for a replica that shares no state, which is not listed.
	Address string `json:"address"`
	// Key is the public half of one that never leaves the process.
	Key string `json:"key"`
}

func replicasOf(lease *coordinationv1.Lease) []Replica {
	var replicas []Replica
	if json.Unmarshal([]byte(lease.Annotations[annotationReplicas]), &replicas) != nil {
		return nil // each replica will list itself again
	}
	return replicas
}

func list(lease *coordinationv1.Lease, replicas []Replica) {
	text, _ := json.Marshal(replicas[max(len(replicas)-maxReplicas, 0):]) // this type always marshals
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, annotationReplicas, string(text))
}

// enrol and strike report whether they have changed the Lease.
func enrol(lease *coordinationv1.Lease, self Replica) bool {
	replicas := replicasOf(lease)
	if self.Address == "" || slices.Contains(replicas, self) {
		return false
	}
	list(lease, append(besides(replicas, self.Identity), self))
	return true
}

func strike(lease *coordinationv1.Lease, self Replica) bool {
	replicas := replicasOf(lease)
	if !slices.Contains(replicas, self) {
		return false
	}
	list(lease, besides(replicas, self.Identity))
	return true
}

func besides(replicas []Replica, identity string) []Replica {
	return slices.DeleteFunc(slices.Clone(replicas), func(r Replica) bool { return r.Identity == identity })
}

// roster is the Lease as it was last read.
type roster struct {
	mu                sync.Mutex
	holder            string
	replicas          []Replica
	readAt, inherited time.Time
	// stale is set while the Lease cannot be read.
	stale bool
}

func (r *roster) set(holder string, replicas []Replica) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holder, r.replicas, r.readAt, r.stale = holder, replicas, time.Now(), false
}

func (r *roster) doubt() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stale = true
}

func (r *roster) standbysBesides(identity string) (holder string, standbys int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.holder, len(besides(besides(r.replicas, identity), r.holder))
}

func (r *roster) inherit(lease *coordinationv1.Lease) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inherited, _ = time.Parse(time.RFC3339Nano, lease.Annotations[annotationNewest]) // without it nothing is known to be missing
}

// Inherited is how far the last leader's history went.
func (e *Election) Inherited() time.Time {
	e.roster.mu.Lock()
	defer e.roster.mu.Unlock()
	return e.roster.inherited
}

// sawOtherWithin reports whether another replica has so lately been seen to hold the Lease.
func (r *roster) sawOtherWithin(d time.Duration, identity string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.holder != "" && r.holder != identity && time.Since(r.readAt) < d
}

// Peers returns the other replicas on the Lease, some of which may be dead.
func (e *Election) Peers() []Replica {
	e.roster.mu.Lock()
	defer e.roster.mu.Unlock()
	return besides(e.roster.replicas, e.Self.Identity)
}

// Leaders returns the peers that may be leading: the holder, or all of them, newest first, while the Lease cannot be read.
func (e *Election) Leaders() []Replica {
	peers := e.Peers()
	slices.Reverse(peers)
	e.roster.mu.Lock()
	defer e.roster.mu.Unlock()
	return slices.DeleteFunc(peers, func(r Replica) bool { return !e.roster.stale && r.Identity != e.roster.holder })
}
