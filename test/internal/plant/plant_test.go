package plant

import (
	"go/parser"
	"go/token"
	"testing"

	"github.com/noderepair/noderepair/test/internal/overlay"
)

func TestEveryPlantStillApplies(t *testing.T) {
	for name, edits := range plants {
		sources, err := overlay.Apply("../../..", edits...)
		if err != nil {
			t.Errorf("%s: %v\nCorrect it in plant.go.", name, err)
		}
		for file, source := range sources {
			if _, err := parser.ParseFile(token.NewFileSet(), file, source, 0); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
