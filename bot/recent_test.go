package bot

import (
	"strconv"
	"testing"
)

func TestRecentKeepsTheFirstValueAndForgetsTheOldestID(t *testing.T) {
	var r recent[int]
	for n := range maxRecent + 1 {
		r.add(strconv.Itoa(n), n)
	}
	if first, isNew := r.add("1", -1); first != 1 || isNew {
		t.Errorf("the oldest id that is kept gives %d, new: %t", first, isNew)
	}
	if _, isNew := r.add("0", -1); !isNew || len(r.values) != maxRecent {
		t.Errorf("the id before it is new: %t; %d are kept", isNew, len(r.values))
	}
}
