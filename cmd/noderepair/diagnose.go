package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/noderepair/noderepair/internal/paste"
)

// exitUnread is the exit code for input that could not be read.
const exitUnread = 2

func diagnoseCommand() *cobra.Command {
	var cluster clusterFlags
	var output string
	cmd := &cobra.Command{
		Use:   "diagnose [FILE... | - | --node NAME | --all]",
		Short: "Say what is wrong with a node, from kubectl's output or from the cluster",
		Long: fmt.Sprintf(`Say what is wrong with a node, show the evidence, and advise what can help. It changes nothing.

It reads kubectl describe node, get nodes and get events, as tables, YAML or JSON, whole
or in pieces, up to %d MiB. Exit code: 0 if it could read the input, 2 if not.`, paste.MaxBytes>>20),
		Example: `  kubectl describe node NAME | noderepair diagnose
  noderepair diagnose node.yaml events.yaml -o json
  noderepair diagnose --all --context production`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if output != "text" && output != "json" {
				return exitError{exitUnread, fmt.Errorf("there is no output format %q. Use -o text or -o json", output)}
			}
			nodes, err := readNodes(cmd, &cluster, paths)
			if err != nil {
				return exitError{exitUnread, err}
			}
			out := cmd.OutOrStdout()
			if output == "json" {
				return newReport(nodes).writeJSON(out)
			}
			return newReport(nodes).writeText(out, styleFor(out))
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return exitError{exitUnread, flagError(cmd, err)} })
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&output, "output", "o", "text", "output format: text or json")
	cluster.bind(cmd.Flags())
	return cmd
}

func readNodes(cmd *cobra.Command, cluster *clusterFlags, paths []string) ([]paste.Node, error) {
	switch {
	case !cluster.chosen():
		return readPastes(cmd, paths)
	case len(paths) > 0:
		return nil, errors.New("--node and --all read the cluster, not files. Give one or the other")
	}
	return cluster.read(cmd.Context())
}

// readPastes reads the files, where "-" or no file at all means standard input.
func readPastes(cmd *cobra.Command, paths []string) ([]paste.Node, error) {
	if len(paths) == 0 {
		if stdin, isFile := cmd.InOrStdin().(*os.File); isFile && term.IsTerminal(int(stdin.Fd())) {
			return nil, fmt.Errorf("nothing to read. Run kubectl describe node NAME | %s, or give a file, --node NAME or --all. To paste here, give - and end with Ctrl-D", cmd.CommandPath())
		}
		paths = []string{"-"}
	}
	if err := checkSizes(paths); err != nil {
		return nil, err
	}
	type result struct {
		nodes []paste.Node
		err   error
	}
	// A read cannot be interrupted, and main has caught Ctrl-C.
	done := make(chan result, 1)
	go func() {
		nodes, err := readSources(cmd.InOrStdin(), paths, paste.MaxBytes)
		done <- result{nodes, err}
	}()
	select {
	case r := <-done:
		return r.nodes, r.err
	case <-cmd.Context().Done():
		return nil, errors.New("interrupted")
	}
}

// checkSizes refuses before anything is read.
func checkSizes(paths []string) error {
	var total int64
	for _, path := range paths {
		if path == "-" {
			continue
		}
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, os.ErrNotExist):
			return fmt.Errorf("there is no file %s. For a node of the cluster, use --node NAME", path)
		case err != nil:
			return err
		case info.IsDir():
			return fmt.Errorf("%s is a folder. Name the files in it", path)
		}
		total += info.Size()
	}
	if total > paste.MaxBytes {
		return paste.ErrTooLarge
	}
	return nil
}

func readSources(stdin io.Reader, paths []string, room int64) ([]paste.Node, error) {
	sources := make([]paste.Source, 0, len(paths))
	for _, path := range paths {
		// One byte more shows that a pipe is over the limit.
		source, err := readSource(stdin, path, room+1)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", source.Name, err)
		}
		if room -= int64(len(source.Data)); room < 0 {
			return nil, paste.ErrTooLarge
		}
		sources = append(sources, source)
	}
	return paste.Read(sources)
}

func readSource(stdin io.Reader, path string, limit int64) (paste.Source, error) {
	if path == "-" {
		data, err := io.ReadAll(io.LimitReader(stdin, limit))
		return paste.Source{Name: "the input", Data: data}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return paste.Source{Name: path}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit))
	return paste.Source{Name: path, Data: data}, err
}
