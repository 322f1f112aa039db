// Command chaos plays seeded schedules of failures against the real bot, and shows that the judge catches planted bugs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/noderepair/noderepair/test/internal/chaos"
	"github.com/noderepair/noderepair/test/internal/plant"
)

// plantKills keeps the run of a planted bug short.
const plantKills = 4

// brokenPromises gives the promise that each planted bug breaks.
var brokenPromises = map[string]int{plant.UnapprovedReboot: 1, plant.DoubleStart: 2}

type options struct {
	seed                   uint64
	seeds, kills, parallel int
	plant, dir             string
	// alone is set if one schedule is asked for by its seed.
	alone, print bool
}

func main() {
	debug.SetGCPercent(400) // a run is short of CPU, not of memory
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:           "chaos",
		Short:         "Play seeded schedules of failures against two bots, and judge the six promises",
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.alone = cmd.Flags().Changed("seed") && !cmd.Flags().Changed("seeds")
			trials, err := o.trials()
			if err != nil {
				return err
			}
			if o.print {
				for _, t := range trials {
					fmt.Fprintln(cmd.OutOrStdout(), t.schedule)
				}
				return nil
			}
			return run(cmd.Context(), cmd.OutOrStdout(), o, trials)
		},
	}
	flags := cmd.Flags()
	flags.Uint64Var(&o.seed, "seed", 1, "the first seed; without --seeds, the only one, and no bug is planted")
	flags.IntVar(&o.seeds, "seeds", 3, "how many seeds to play")
	flags.IntVar(&o.kills, "kills", 25, "SIGKILLs for each seed")
	flags.IntVar(&o.parallel, "parallel", 5, "sandboxes side by side")
	flags.StringVar(&o.plant, "plant", "", "only show that this bug is caught: "+plant.DoubleStart+" or "+plant.UnapprovedReboot)
	flags.StringVar(&o.dir, "dir", ".chaos", "folder for the binaries, and for the logs of seeds that fail")
	flags.BoolVar(&o.print, "print", false, "print the schedules and play none")
	return cmd
}

// trial is a schedule, and the bug that is planted for it, if any.
type trial struct {
	schedule chaos.Schedule
	plant    string
}

func (t trial) name() string {
	if t.plant != "" {
		return t.plant
	}
	return fmt.Sprintf("seed-%d", t.schedule.Seed)
}

func (t trial) command() string {
	if t.plant != "" {
		return fmt.Sprintf("make chaos SEED=%d PLANT=%s", t.schedule.Seed, t.plant)
	}
	return t.schedule.Command()
}

func (o options) trials() ([]trial, error) {
	planted := func(name string) trial { return trial{chaos.Plan(o.seed, plantKills), name} }
	switch {
	case min(o.seeds, o.kills, o.parallel) < 1:
		return nil, errors.New("--seeds, --kills and --parallel must each be at least 1")
	case o.plant != "" && brokenPromises[o.plant] == 0:
		return nil, fmt.Errorf("there is no plant %q: use %s or %s", o.plant, plant.DoubleStart, plant.UnapprovedReboot)
	case o.plant != "":
		return []trial{planted(o.plant)}, nil
	case o.alone:
		return []trial{{schedule: chaos.Plan(o.seed, o.kills)}}, nil
	}
	var trials []trial
	for i := range uint64(o.seeds) {
		trials = append(trials, trial{schedule: chaos.Plan(o.seed+i, o.kills)})
	}
	return append(trials, planted(plant.DoubleStart), planted(plant.UnapprovedReboot)), nil
}
