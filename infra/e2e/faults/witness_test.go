//go:build unix

package faults_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/evidence"
)

// A witness sees each write that lands, each tool that runs and each webhook, whatever their senders were told.
type witness struct {
	t testing.TB

	mu      sync.Mutex
	records map[string]string // Their bytes, by id.
	fresh   []evidence.Record // Those of this round.
	salts   map[string]string // By action.
	runs    map[string]int    // By arguments, which no two calls share.
	heard   map[string]string // A webhook's id, by its type and approval.
	links   map[string]string // Callback URLs, by approval.
}

func (w *witness) watch(trip rig.Trip, do func() error) error {
	if trip.Kind != "write" {
		return do()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := do(); err != nil {
		return err
	}
	for _, op := range trip.Ops {
		var row struct {
			evidence.Record
			Salt string
		}
		kind, _, _ := strings.Cut(op.Partition, "#")
		if op.Delete || kind != "pending" && kind != "action" {
			continue
		}
		if err := json.Unmarshal(op.Value, &row); err != nil {
			w.t.Error(err)
		}
		if kind == "action" {
			w.salts[op.Sort] = row.Salt
		} else if w.records[op.Sort] == "" {
			w.records[op.Sort], w.fresh = string(op.Value), append(w.fresh, row.Record)
		}
	}
	return nil
}

// about returns this round's records of a call with these arguments.
func (w *witness) about(arguments string) []evidence.Record {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.fresh), func(r evidence.Record) bool {
		return r.Call == nil || r.Call.ArgumentsDigest != evidence.Digest(w.salts[r.Subject], []byte(arguments))
	})
}

// unfinished returns this round's actions that the gateway allowed, was to make, and has given no outcome.
func (w *witness) unfinished() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var actions []string
	for _, r := range w.fresh {
		switch {
		case r.Kind == evidence.Outcome:
			actions = slices.DeleteFunc(actions, func(id string) bool { return id == r.Subject })
		case r.Kind != evidence.Decision && r.Kind != evidence.Claim:
		case r.Call.Decision == "allow" && r.Call.Door != "actions":
			actions = append(actions, r.Subject)
		}
	}
	return append([]string(nil), actions...)
}

// run is the body of every tool.
func (w *witness) run(arguments string) string {
	allows := func(r evidence.Record) bool { return r.Kind != evidence.Outcome && r.Call.Decision == "allow" }
	if !slices.ContainsFunc(w.about(arguments), allows) {
		w.t.Errorf("a tool ran without evidence: %s", arguments)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.runs[arguments]++; w.runs[arguments] > 1 {
		w.t.Errorf("a tool ran twice: %s", arguments)
	}
	return "Done."
}

func (w *witness) ran(arguments string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.runs[arguments] > 0
}

func (w *witness) hear(event, approval, id, link string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if earlier := w.heard[event+" "+approval]; earlier != "" && earlier != id {
		w.t.Errorf("%s of %s came with two ids, so a receiver cannot tell that it is a repeat", event, approval)
	}
	if w.heard[event+" "+approval] = id; link != "" {
		w.links[approval] = link
	}
}

func (w *witness) link(approval string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.links[approval]
}

// endRound checks that the round's events were all heard, and returns every record so far.
func (w *witness) endRound() map[string]string {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.fresh {
		event := ""
		if r.Kind == evidence.Decision && r.Call.Decision == "require_approval" && r.Call.ToolName == "delete_ticket" {
			event = "approval.requested"
		} else if r.Kind == evidence.ApprovalReviewed {
			event = "approval.decided"
		}
		if event != "" && w.heard[event+" "+r.Call.ApprovalID] == "" {
			w.t.Errorf("%s of %s never reached the webhook", event, r.Call.ApprovalID)
		}
	}
	w.fresh = nil
	return maps.Clone(w.records)
}
