// Package catalog gathers the operations that rules may name.
package catalog

import (
	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/policy"
)

const customOperationsOff = "Custom operations run as root, so they are off. Start the bot with --allow-custom-operations to use them."

// New returns the built-in operations, and the custom ones that are allowed and sound.
func New(custom []v1beta1.NodeOperation, allowCustom bool) policy.Catalog {
	catalog := policy.Catalog{Operations: map[string]policy.Operation{}, Refused: map[string]string{}}
	for _, op := range healers.Builtins() {
		catalog.Operations[op.Name] = policy.Operation(op)
	}
	for i := range custom {
		switch op, err := healers.Custom(&custom[i]); {
		case err != nil:
			catalog.Refused[custom[i].Name] = err.Error()
		case !allowCustom:
			catalog.Refused[custom[i].Name] = customOperationsOff
		default:
			catalog.Operations[op.Name] = policy.Operation(op)
		}
	}
	return catalog
}
