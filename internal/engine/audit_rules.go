package engine

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/policy"
	"github.com/noderepair/noderepair/internal/store"
	"github.com/noderepair/noderepair/watcher"
)

// rulesSeen is the mark that holds, by kind and name, the digest of each resource's spec.
const rulesSeen = "rules-seen"

// auditRules files what has changed in the rules, also while the bot was down.
func (e *Engine) auditRules(rules watcher.Rules) error {
	seen, err := store.Get[map[string]string](e.Store, rulesSeen)
	if err != nil {
		return err
	}
	present := map[string]string{}
	var records []audit.Record
	note := func(name, digest, manager string) {
		switch present[name] = digest; {
		case seen[name] == "":
			records = append(records, audit.Record{Kind: audit.RuleChange, Action: "added", Text: name, Digest: digest, UserName: manager})
		case seen[name] != digest:
			records = append(records, audit.Record{Kind: audit.RuleChange, Action: "changed", Text: name, Digest: digest, UserName: manager})
		}
	}
	for _, r := range rules.Repairers {
		note("NodeRepairer "+r.Name, digestOf(r.Spec), lastManager(r.ManagedFields))
	}
	for _, op := range rules.Operations {
		note("NodeOperation "+op.Name, digestOf(op.Spec), lastManager(op.ManagedFields))
	}
	if pause := policy.PauseOf(rules.Pause.Data); pause.On {
		note("the pause of all repairs", digestOf(rules.Pause.Data), pause.By.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		if present[name] == "" {
			records = append(records, audit.Record{Kind: audit.RuleChange, Action: "removed", Text: name})
		}
	}
	if len(records) == 0 {
		return nil
	}
	if err := e.Store.Audit(records...); err != nil {
		return err
	}
	return store.Put(e.Store, rulesSeen, present)
}

func digestOf[Spec v1beta1.NodeRepairerSpec | v1beta1.NodeOperationSpec | map[string]string](spec Spec) string {
	data, _ := json.Marshal(spec) // these types always marshal
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// lastManager names the program that last wrote the spec, such as kubectl-edit. Only the API server's own audit log knows the person.
func lastManager(entries []metav1.ManagedFieldsEntry) string {
	var manager string
	var latest time.Time
	for _, entry := range entries {
		if entry.Subresource == "" && entry.Time != nil && !entry.Time.Time.Before(latest) {
			manager, latest = entry.Manager, entry.Time.Time
		}
	}
	return manager
}
