package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

func (r *release) writeArchives(ctx context.Context) error {
	shared, err := r.companions(ctx)
	if err != nil {
		return err
	}
	for _, p := range r.platforms {
		binary, err := r.binary(ctx, p)
		if err != nil {
			return err
		}
		main := p.executable(program)
		files := append([]file{
			{name: main, mode: 0o755, data: binary},
			{name: p.executable("kubectl-" + program), mode: 0o755, data: binary, sameAs: main},
		}, shared...)
		pack, extension := asZip, "zip"
		if p.os != "windows" {
			pack, extension = asTarGzip, "tar.gz"
			// Only where a link makes it free.
			files = append(files, file{name: "kubectl_complete-" + program, mode: 0o755, sameAs: main})
		}
		if err := r.writePacked(fmt.Sprintf("%s_%s_%s_%s.%s", program, r.version, p.os, p.arch, extension), pack, files); err != nil {
			return err
		}
	}
	return nil
}

// companions are the files that every archive has. This machine's binary prints the completions.
func (r *release) companions(ctx context.Context) ([]file, error) {
	var files []file
	for _, name := range []string{"LICENSE", "README.md"} {
		data, err := os.ReadFile(filepath.Join(r.root, name))
		if err != nil {
			return nil, err
		}
		files = append(files, file{name: name, mode: 0o644, data: data})
	}
	native, err := r.compile(ctx, platform{runtime.GOOS, runtime.GOARCH})
	if err != nil {
		return nil, err
	}
	for _, script := range []struct{ shell, name string }{
		{"bash", program + ".bash"}, {"zsh", "_" + program}, {"fish", program + ".fish"}, {"powershell", program + ".ps1"},
	} {
		data, err := exec.CommandContext(ctx, native, "completion", script.shell).Output()
		if err != nil {
			return nil, fmt.Errorf("print the completions for %s: %w", script.shell, err)
		}
		files = append(files, file{name: "completions/" + script.name, mode: 0o644, data: data})
	}
	return files, nil
}
