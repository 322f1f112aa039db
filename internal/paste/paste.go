// Package paste turns what people copy out of a terminal, a ticket or a chat
// into nodes and events. It is pure.
//
// A paste is seldom whole, so nothing here needs a document to parse. Text is
// cleaned (text.go), unwrapped (unwrap.go) and sorted line by line (reader.go)
// into table rows and fields. YAML, JSON, Go struct dumps and the headings of
// kubectl describe are all fields (fields.go). Rows and fields fill a draft of
// the object that they are about, and the drafts are merged by node (merge.go).
package paste

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// MaxBytes limits all sources together. A 5,000-node cluster's JSON, with its events, is about half of it.
const MaxBytes = 512 << 20

// ErrTooLarge is the refusal of more than MaxBytes.
var ErrTooLarge = fmt.Errorf("the input is over the limit of %d MiB. Give fewer nodes (kubectl describe node NAME), or read the cluster with --all", MaxBytes>>20)

// Source is one file, or standard input.
type Source struct {
	Name string
	Data []byte
}

// Node is all that the sources say about one node. What they leave out, the name included, is zero.
type Node struct {
	Node   *corev1.Node
	Events []corev1.Event
	// Now is the moment of the paste, on the clock of its own times.
	Now time.Time
}

// Read returns the nodes that the sources speak of, in order of appearance. If there
// is none, the error says what the input seems to be and how to get the right one.
func Read(sources []Source) ([]Node, error) {
	size := 0
	for _, source := range sources {
		size += len(source.Data)
	}
	if size > MaxBytes {
		return nil, ErrTooLarge
	}

	var all gathered
	var seen []impression
	for i, source := range sources {
		text, isText := decode(source.Data)
		r := reader{all: &all, source: i}
		r.read(unwrap(clean(text)))
		seen = append(seen, impression{name: source.Name, looksLike: r.looksLike(text, isText)})
	}
	if nodes := all.nodes(); len(nodes) > 0 {
		return nodes, nil
	}
	return nil, refusal(seen)
}
