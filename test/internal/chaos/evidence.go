package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/noderepair/noderepair/test/internal/sandbox"
)

// SaveEvidence writes to dir what would be gone with the sandbox: the channel, the executions, the jobs and the nodes.
func SaveEvidence(ctx context.Context, box *sandbox.Sandbox, dir string) error {
	var channel, executions strings.Builder
	for _, m := range box.Messages() {
		fmt.Fprintf(&channel, "--- %s thread=%s only-for=%s edits=%d %s\n%s\n", m.TS, m.ThreadTS, m.User, m.Edits, m.Metadata.EventPayload, m.Shown)
		for _, button := range m.Buttons {
			fmt.Fprintf(&channel, "[%s %s]\n", button.ActionID, button.Value)
		}
	}
	for _, execution := range box.Executions() {
		fmt.Fprintf(&executions, "%+v\n", execution)
	}
	cluster, err := box.RunKubectl(ctx, "", "get", "nodejobs,nodes,leases", "--namespace="+sandbox.Namespace, "--output=yaml")
	for name, text := range map[string]string{"slack.txt": channel.String(), "executions.txt": executions.String(), "cluster.yaml": cluster} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return err
}
