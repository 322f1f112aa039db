package fakeslack

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
)

type submissionPayload struct {
	Type      string    `json:"type"`
	User      actor     `json:"user"`
	Team      reference `json:"team"`
	View      wireView  `json:"view"`
	AppID     string    `json:"api_app_id"`
	TriggerID string    `json:"trigger_id"`
}

type viewState struct {
	Values map[string]map[string]inputValue `json:"values"` // by block id, then action id
}

type inputValue struct {
	Type  string  `json:"type"`
	Value *string `json:"value"` // null if nothing was typed
}

// submissionAck is the payload of a submission's ack.
type submissionAck struct {
	ResponseAction string            `json:"response_action"`
	Errors         map[string]string `json:"errors"`
}

// Submit types text into every input of a modal and submits it. If Slack's client or the app
// objects, the modal stays open and the objections come back by block id; otherwise it closes.
// It waits for a socket until ctx ends.
func (s *Server) Submit(ctx context.Context, userName, viewID, text string) (objections map[string]string, err error) {
	user, v, err := s.viewOf(userName, viewID)
	if err != nil {
		return nil, err
	}
	if v.Submit == "" {
		return nil, ErrNotAForm
	}
	if objections = v.fillIn(text); len(objections) > 0 {
		return objections, nil
	}
	k, err := s.awaitSocket(ctx)
	if err != nil {
		return nil, err
	}
	e := envelope{ID: rand.Text(), Type: "interactive", AcceptsPayload: true, Payload: encode(submissionPayload{
		// Unlike a click, a submission names the user's own team, be it an outsider's.
		Type: "view_submission", User: user, Team: reference{user.TeamID}, View: v.wire,
		AppID: appID, TriggerID: s.newTrigger(user.Name),
	})}
	ack, err := s.deliver(k, e, encode(e))
	if err != nil {
		return nil, err
	}
	objections, refused := v.objectionsIn(ack)
	if refused != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		return nil, s.refuseAck(refused)
	}
	if len(objections) == 0 {
		s.dismiss(viewID)
	}
	return objections, nil
}

// fillIn sets the view's state, and returns what Slack's client objects to.
func (v *openView) fillIn(text string) map[string]string {
	value := inputValue{Type: textInputType}
	if text != "" {
		value.Value = &text
	}
	objections := map[string]string{}
	v.wire.State.Values = map[string]map[string]inputValue{}
	for _, input := range v.Inputs {
		v.wire.State.Values[input.BlockID] = map[string]inputValue{input.ActionID: value}
		if objection := input.objection(text); objection != "" {
			objections[input.BlockID] = objection
		}
	}
	return objections
}

func (v *openView) objectionsIn(payload json.RawMessage) (map[string]string, *refusal) {
	if isAbsent(payload) {
		return nil, nil
	}
	ack, err := decodeStrictly[submissionAck](payload)
	switch {
	case err != nil:
		return nil, refuse("invalid_payload", err.Error())
	case !slices.Contains([]string{"", "clear", "errors"}, ack.ResponseAction):
		return nil, refuse("invalid_payload", "the stand-in does not know the response_action "+ack.ResponseAction)
	case (ack.ResponseAction == "errors") != (len(ack.Errors) > 0):
		return nil, refuse("invalid_payload", "errors and the response_action errors go together")
	}
	for blockID, text := range ack.Errors {
		if text == "" || !slices.ContainsFunc(v.Inputs, func(i Input) bool { return i.BlockID == blockID }) {
			return nil, refuse("invalid_payload", fmt.Sprintf("the error for %q is empty or names no input block", blockID))
		}
	}
	return ack.Errors, nil
}
