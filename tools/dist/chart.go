package main

import (
	"fmt"
	"path/filepath"
	"regexp"
)

const (
	chartDir  = "deploy/chart"
	chartFile = "Chart.yaml"
)

var (
	appVersionField = regexp.MustCompile(`(?m)^appVersion: *"?([^"\s]+)`)
	versionFields   = regexp.MustCompile(`(?m)^(version|appVersion):.*$`)
)

func appVersion(chart []byte) string {
	if match := appVersionField.FindSubmatch(chart); match != nil {
		return string(match[1])
	}
	return ""
}

// writeChart does what `helm package` does, but needs no Helm and takes no date from the disk.
func (r *release) writeChart() error {
	files, err := readTree(filepath.Join(r.root, chartDir), program)
	if err != nil {
		return err
	}
	for i, f := range files {
		if f.name == program+"/"+chartFile {
			files[i].data = versionFields.ReplaceAll(f.data, []byte("$1: "+r.version))
		}
	}
	return r.writePacked(fmt.Sprintf("%s-%s.tgz", program, r.version), asTarGzip, files)
}
