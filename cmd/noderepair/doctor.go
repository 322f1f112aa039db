package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/noderepair/noderepair/internal/digest"
	"github.com/noderepair/noderepair/internal/doctor"
)

func doctorCommand() *cobra.Command {
	var a app
	var output, probe string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the install, and name the fix for whatever is wrong",
		Long: `Check the install, and name the fix for whatever is wrong. It changes nothing.

It takes the flags and the environment of run, so in the bot's pod it needs none.
With only a kubeconfig it checks the cluster and the bot's pods, and skips Slack and OOS.
It exits with 1 if a check failed.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			write := map[string]func(io.Writer, []doctor.Result) error{"text": writeChecks, "json": writeChecksJSON}[output]
			if write == nil {
				return fmt.Errorf("there is no output format %q. Use text or json", output)
			}
			config := a.commandDoctorConfig(cmd.Flags())
			config.ProbeNode = probe
			// client-go logs the errors that it also returns.
			results := doctor.Run(klog.NewContext(cmd.Context(), logr.Discard()), config)
			return cmp.Or(write(cmd.OutOrStdout(), results), failedChecks(results))
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "text", "output format: text or json")
	cmd.Flags().StringVar(&probe, "probe", "", "also run one harmless script on this `node` through OOS")
	a.bind(cmd.Flags())
	return cmd
}

// doctorConfig is for the bot's own run of the checks.
func (a *app) doctorConfig() doctor.Config {
	return doctor.Config{
		Place: doctor.InBot, Cluster: a.cluster, Namespace: a.namespace, StateFile: a.stateFile,
		Slack: a.slack, DigestChannels: digestChannels(a.digests), Approvers: a.approvers,
		Cloud: a.runner, NoCloud: a.noCloud, AllowCustomOperations: a.allowCustomOperations,
	}
}

// commandDoctorConfig turns whatever would keep run from starting into findings.
func (a *app) commandDoctorConfig(flags *pflag.FlagSet) doctor.Config {
	unread := a.readEnvironment(flags)
	// What Slack lacks has checks of its own, and must not hide the other settings.
	others := a.settings
	others.slack.BotToken, others.slack.AppToken, others.slack.Channel = "set", "set", "set"
	invalid := others.validate()
	// validate stops at the first mistake, which may come before the digests.
	digests, badDigest := digest.ParseSchedules(a.digestValues)
	a.digests, a.approvers = digests, others.approvers

	config := a.doctorConfig()
	config.Place, config.SettingsErr = doctor.Outside, errors.Join(unread, invalid, badDigest)
	if os.Getenv("KUBERNETES_SERVICE_HOST") != "" && cmp.Or(a.kubeconfig, os.Getenv(clientcmd.RecommendedConfigPathEnvVar)) == "" {
		config.Place = doctor.InPod
	}
	loading := clientcmd.NewDefaultClientConfigLoadingRules()
	loading.ExplicitPath = a.kubeconfig
	config.Cluster, config.ClusterErr = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, nil).ClientConfig()
	return config
}

func digestChannels(schedules []digest.Schedule) []string {
	var channels []string
	for _, schedule := range schedules {
		if schedule.Channel() != "" {
			channels = append(channels, schedule.Channel())
		}
	}
	return channels
}

func writeChecks(out io.Writer, results []doctor.Result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, result := range results {
		status := string(result.Status)
		if result.Status == doctor.Failed {
			status = strings.ToUpper(status)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", status, result.Check, printable(result.Detail))
		if result.Fix != "" {
			fmt.Fprintf(table, "\t\t→ %s\n", printable(result.Fix))
		}
	}
	return table.Flush()
}

func writeChecksJSON(out io.Writer, results []doctor.Result) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		OK     bool            `json:"ok"`
		Checks []doctor.Result `json:"checks"`
	}{failedChecks(results) == nil, results})
}

func failedChecks(results []doctor.Result) error {
	var failed []string
	for _, result := range results {
		if result.Status == doctor.Failed {
			failed = append(failed, result.Check)
		}
	}
	if failed == nil {
		return nil
	}
	return fmt.Errorf("%d of %d checks failed: %s", len(failed), len(results), strings.Join(failed, ", "))
}
