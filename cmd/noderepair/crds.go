package main

import (
	"bytes"

	"github.com/spf13/cobra"

	"github.com/noderepair/noderepair/deploy"
)

func crdsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "crds",
		Short:   "Print this version's CustomResourceDefinitions",
		Long:    "Print this version's CustomResourceDefinitions. Helm installs them but never upgrades them, so apply these before an upgrade.",
		Example: "  noderepair crds | kubectl apply --server-side --force-conflicts -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Each document starts with its own separator.
			_, err := cmd.OutOrStdout().Write(bytes.Join(deploy.CRDs(), nil))
			return err
		},
	}
}
