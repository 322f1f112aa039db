package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"
)

var errClockJumped = errors.New("the clock has jumped")

// epoch is the part of a term that voids unspent yeses although the leader stays the same.
type epoch struct {
	// jumped is closed once the clock has jumped, be it between terms.
	jumped <-chan struct{}
	// spoiled is set until the state file has a new epoch.
	spoiled bool
}

func (a *app) currentEpoch() (string, error) {
	select {
	case <-a.epoch.jumped:
		a.log.Warn("the cluster's clock has jumped, so waits start again and unspent approvals are void")
		a.epoch = epoch{jumped: a.clock.Jumped(), spoiled: true}
	default:
	}
	if a.epoch.spoiled = a.epoch.spoiled && a.store.RenewEpoch() != nil; a.epoch.spoiled {
		return rand.Text(), nil
	}
	return a.store.Epoch()
}

// noticeOldFile tells the operator if the last leader knew more. What it lacks may be a no.
func (a *app) noticeOldFile() {
	own, inherited := a.store.Newest(), a.election.Inherited()
	if !own.Before(inherited) {
		return
	}
	const layout = time.DateTime + " MST"
	ends := "is empty"
	if !own.IsZero() {
		ends = "ends at " + own.Format(layout)
	}
	text := fmt.Sprintf("%s, though the last leader's went on to %s. No repair is repeated, but an ask that was answered may be made again.", ends, inherited.Format(layout))
	a.log.Warn("the state file " + text)
	a.epoch.spoiled = true
	if err := a.store.Notify(text); err != nil {
		a.log.Warn("could not file that notice", "error", err)
	}
}
