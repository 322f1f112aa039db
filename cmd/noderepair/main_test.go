package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain lets the scripts in testdata run the real command.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"noderepair": main})
}
