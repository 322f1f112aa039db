package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/noderepair/noderepair/deploy"
)

// maxAppName lets the name serve as the command too. Slack allows a command 32 characters with its slash, and a name 35.
const maxAppName = 31

var (
	slashCommand = regexp.MustCompile(fmt.Sprintf(`^/[a-z0-9_-]{1,%d}$`, maxAppName))
	notInAppName = regexp.MustCompile(`[^a-z0-9_-]+`)
)

func manifestCommand() *cobra.Command {
	var cluster, command string
	cmd := &cobra.Command{
		Use:   "slack-manifest --cluster NAME",
		Short: "Print the manifest of one cluster's Slack app",
		Long: `Print the manifest from which to create one cluster's Slack app, with the least scopes that the bot needs.

Each cluster needs an app and a slash command of its own. Both are named after the cluster.`,
		Example: `  noderepair slack-manifest --cluster prod-hz
  noderepair slack-manifest --cluster prod-hz --command /hz`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			manifest, err := slackManifest(strings.TrimSpace(cluster), command)
			if err != nil {
				return err
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), manifest)
			return err
		},
	}
	cmd.Flags().StringVar(&cluster, "cluster", "", "`name` of the cluster, such as prod-hz (required)")
	cmd.Flags().StringVar(&command, "command", "", "the app's slash command (default /noderepair-NAME)")
	return cmd
}

// slackManifest edits the text, so that the comments that explain each scope are kept.
func slackManifest(cluster, command string) (string, error) {
	if cluster == "" {
		return "", errors.New("the cluster's name is missing. Give one, such as --cluster prod-hz")
	}
	name := appName(cluster)
	command = "/" + strings.TrimPrefix(cmp.Or(command, name), "/")
	if !slashCommand.MatchString(command) {
		return "", fmt.Errorf("%q cannot be a slash command. Give --command up to %d lower-case letters, digits, - or _, such as /hz", command, maxAppName)
	}
	values := fmt.Sprintf(`# Install the chart with these values. The command must match the one below.
#   clusterName: %q
#   slack:
#     command: %s
#
`, cluster, command)
	return values + strings.NewReplacer(
		"name: noderepair\n", "name: "+name+"\n",
		"/noderepair\n", command+"\n",
		"@noderepair", "@"+name,
	).Replace(string(deploy.SlackManifest)), nil
}

// appName fits a cluster's name to Slack's limits. Where that loses some of it, a hash keeps two clusters apart.
func appName(cluster string) string {
	whole := "noderepair-" + strings.ToLower(cluster)
	name := notInAppName.ReplaceAllString(whole, "-")
	if name == whole && len(name) <= maxAppName {
		return name
	}
	sum := sha256.Sum256([]byte(cluster))
	suffix := fmt.Sprintf("-%x", sum[:3])
	return strings.TrimRight(name[:min(len(name), maxAppName-len(suffix))], "-") + suffix
}
