package main

import (
	"slices"
	"testing"

	"github.com/noderepair/noderepair/test/internal/overlay"
)

func TestEveryMutationStillApplies(t *testing.T) {
	seen := map[string]bool{}
	for _, m := range mutations {
		if _, err := overlay.Apply("../../..", m.edit()); err != nil || seen[m.name] {
			t.Errorf("%s (name repeated: %v): %v\nCorrect it in mutations.go, and run: make mutants ONLY=%[1]s", m.name, seen[m.name], err)
		}
		seen[m.name] = true
	}
}

func TestNeitherAnUnreachedStateNorABuildFailureIsAKill(t *testing.T) {
	red, err := failures([]byte(`{"Action":"fail","Test":"TestPromisesHoldForAFleet/reach"}
{"Action":"fail","Test":"TestPromisesHoldForAFleet"}
{"Action":"fail","Test":"TestTally/one_yes"}
{"Action":"fail","Test":"TestTally"}
{"Action":"fail"}`))
	if err != nil || !slices.Equal(red, []string{"TestTally"}) {
		t.Errorf("red = %v, err = %v", red, err)
	}
	if _, err := failures([]byte(`{"Action":"build-fail"}`)); err == nil {
		t.Error("a build failure went unnoticed")
	}
}
