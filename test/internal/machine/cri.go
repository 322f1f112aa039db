package machine

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
)

// Sizes in bytes of a list reply and its parts.
const (
	replyLimit     = 16 << 20
	oversizedReply = 16797216 // as reported from a production node
	containerBytes = 680
	sandboxBytes   = 1400
)

// listKind is one of the runtime's two lists, by containerd's label for it.
type listKind string

const (
	noList        listKind = ""
	containerList listKind = "container"
	sandboxList   listKind = "sandbox"
)

var listKinds = []listKind{containerList, sandboxList}

// States, as crictl's --state spells them.
const (
	created  = "created"
	running  = "running"
	exited   = "exited"
	unknown  = "unknown"
	ready    = "ready"
	notReady = "notready"
)

// entry is a container or a sandbox.
type entry struct {
	id, name, state string
	kind            listKind
	serial          int // its place in the order of creation
	bytes           int
	image           *image
	layer           usage  // what a container has written
	sandbox         *entry // a container's; a sandbox is its own
	piled           bool   // left by a fault
	orphaned        bool   // removed behind CRI's back, which still lists it
}

// criStore is what the container runtime holds.
type criStore struct {
	seed            string
	sandboxImage    string
	oneRunEach      bool
	annotationBytes int
	made            int
	byID            map[string]*entry
	lists           map[listKind][]*entry // oldest first
	bytes           map[listKind]int
	layers          usage
	images          []*image
	crasher         *entry // the live sandbox in which dead containers pile up

	podsStopped bool
	// gcAwake is set when a list has come to fit, so that kubelet's garbage
	// collection works again and is about to win a race for a removal.
	gcAwake bool
	// sendsAnySize is set when the runtime's own limit has been raised, which
	// leaves its clients' limit.
	sendsAnySize bool
}

func newCRIStore(seed string, config Config) *criStore {
	s := &criStore{
		seed:            seed,
		byID:            map[string]*entry{},
		lists:           map[listKind][]*entry{},
		bytes:           map[listKind]int{},
		podsStopped:     true,
		sandboxImage:    config.SandboxImage,
		oneRunEach:      config.OneRunEach,
		annotationBytes: config.AnnotationBytes,
		sendsAnySize:    config.Runtime == CRIO,
	}
	s.pullSystemImages()
	s.addPod("report", notReady, exited)
	s.startPods()
	return s
}

// startPods starts the node's pods if they are stopped. Besides plain ones
// there are the two that a careless prune would harm: a container about to
// start, and one that runs in a sandbox that is not ready.
func (s *criStore) startPods() {
	if !s.podsStopped {
		return
	}
	s.podsStopped = false
	s.addPod("kube-proxy", ready, running)
	s.addPod("web", ready, exited, running)
	s.addPod("starting", ready, created)
	s.addPod("straggler", notReady, running)
	s.crasher = s.addPod("crasher", ready, running)
}

func (s *criStore) stopPods() {
	s.podsStopped = true
	for _, container := range s.lists[containerList] {
		container.state = exited
	}
	for _, sandbox := range s.lists[sandboxList] {
		sandbox.state = notReady
	}
}

func (s *criStore) addPod(name, state string, containerStates ...string) *entry {
	image := newImage(smallImage, podImage(name))
	s.pull(image)
	sandbox := s.add(&entry{kind: sandboxList, name: name, state: state, bytes: sandboxBytes, image: newImage(usage{}, s.sandboxImage)})
	for _, state := range containerStates {
		s.add(&entry{kind: containerList, name: name, state: state, bytes: containerBytes, sandbox: sandbox, image: image})
	}
	return sandbox
}

func (s *criStore) add(e *entry) *entry {
	s.made++
	sum := sha256.Sum256([]byte(s.seed + "/" + strconv.Itoa(s.made)))
	e.id, e.serial = hex.EncodeToString(sum[:]), s.made
	if e.kind == sandboxList {
		e.sandbox = e
	}
	s.byID[e.id] = e
	s.lists[e.kind] = append(s.lists[e.kind], e)
	s.bytes[e.kind] += e.bytes
	s.layers = s.layers.plus(e.layer)
	return e
}

// overflow adds dead entries to a list until it is too large.
func (s *criStore) overflow(kind listKind) {
	s.gcAwake = false
	dead := s.deadRun()
	if kind == sandboxList {
		dead = entry{kind: kind, name: "cron", state: notReady, bytes: sandboxBytes, image: s.crasher.image, piled: true}
	}
	dead.bytes += s.annotationBytes
	for s.bytes[kind] < oversizedReply {
		e := dead
		e.bytes = min(e.bytes, oversizedReply-s.bytes[kind])
		if s.oneRunEach {
			e.name += strconv.Itoa(s.made)
		}
		s.add(&e)
	}
}

func (s *criStore) deadRun() entry {
	return entry{
		kind: containerList, name: s.crasher.name, state: exited, bytes: containerBytes,
		sandbox: s.crasher, image: newImage(usage{}, podImage(s.crasher.name)), piled: true,
	}
}

// hoardContainers adds dead containers until a hoard of them lies on the disk.
func (s *criStore) hoardContainers() {
	dead := s.deadRun()
	dead.layer = usage{hoardBytes / hoardedContainers, hoardInodes / hoardedContainers}
	for s.layers.inodes < hoardInodes {
		s.add(new(dead))
	}
}

// newestFirst returns the entries of the lists.
func (s *criStore) newestFirst(kinds ...listKind) []*entry {
	bySerial := make([]*entry, s.made)
	for _, kind := range kinds {
		for _, e := range s.lists[kind] {
			bySerial[s.made-e.serial] = e
		}
	}
	return slices.DeleteFunc(bySerial, func(e *entry) bool { return e == nil })
}

func (s *criStore) dropPile(kind listKind) {
	for _, e := range s.lists[kind] {
		if e.piled {
			s.remove(e)
		}
	}
	s.sweep()
	s.gcAwake = false
}

// remove forgets an entry. The lists hold it until the next sweep.
func (s *criStore) remove(e *entry) {
	fitted := s.fits(e.kind)
	delete(s.byID, e.id)
	s.bytes[e.kind] -= e.bytes
	s.layers = s.layers.minus(e.layer)
	e.bytes, e.layer = 0, usage{}
	if !fitted && s.fits(e.kind) {
		s.gcAwake = true
	}
}

// sweep ends a series of removals. A sandbox takes its containers with it,
// running or not.
func (s *criStore) sweep() {
	gone := func(e *entry) bool { return e.bytes == 0 }
	for _, container := range s.lists[containerList] {
		if gone(container.sandbox) {
			s.remove(container)
		}
	}
	for kind, list := range s.lists {
		s.lists[kind] = slices.DeleteFunc(list, gone)
	}
}

func (s *criStore) fits(kind listKind) bool {
	return s.bytes[kind] <= replyLimit
}

// list answers a CRI list call, newest first.
func (s *criStore) list(kind listKind, match func(*entry) bool) ([]*entry, error) {
	var reply []*entry
	size := 0
	for _, e := range slices.Backward(s.lists[kind]) {
		if match(e) {
			reply = append(reply, e)
			size += e.bytes
		}
	}
	if size > replyLimit {
		return nil, s.tooLarge(size)
	}
	return reply, nil
}

func (s *criStore) tooLarge(size int) error {
	what := "trying to send"
	if s.sendsAnySize {
		what = "received"
	}
	return rpcError("ResourceExhausted", fmt.Sprintf("grpc: %s message larger than max (%d vs. %d)", what, size, replyLimit))
}

func rpcError(code, description string) error {
	return fmt.Errorf("rpc error: code = %s desc = %s", code, description)
}
