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
	flag.Parse()
	find := tools.Dir
	if *shellcheck {
		find = tools.Shellcheck
	} else if *linter {
		find = tools.Linter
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
