// Command fetch-tools prints the folder that holds the control plane's
// programs, after fetching them if need be.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/noderepair/noderepair/test/internal/tools"
)

func main() {
	shellcheck := flag.Bool("shellcheck", false, "print the path of shellcheck instead")
	linter := flag.Bool("linter", false, "print the path of golangci-lint instead")
	promtool := flag.Bool("promtool", false, "print the path of promtool instead")
	flag.Parse()
	find := tools.Dir
	switch {
	case *shellcheck:
		find = tools.Shellcheck
	case *linter:
		find = tools.Linter
	case *promtool:
		find = tools.Promtool
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	path, err := find(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "fetch-tools:", err)
		os.Exit(1)
	}
	fmt.Println(path)
}
