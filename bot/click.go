package bot

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/slack-go/slack"
)

// Click is a press of a button, or a form that was submitted.
type Click struct {
	Action Action
	// Value is the one that the button or form was drawn with. It may be stale.
	Value    string
	UserID   string
	UserName string
	// Outsider is set unless the user is known to belong to the bot's own workspace.
	Outsider bool
	// Text is what was typed in a form.
	Text string
}

// Answer is what the person who clicked is shown, and nobody else. The zero value shows nothing.
// Only a button opens a modal, and only one: Details comes before Form.
type Answer struct {
	Refusal *Refusal
	Details *Details
	Form    *Form
	Page    *Page
}

// Refusal tells a person why their click did nothing.
type Refusal struct {
	Text string
	// Approvers are the ids of the users and user groups who could decide instead.
	Approvers []string
}

// Slack wants the ack, and any modal, within three seconds. These count from the envelope's arrival.
const (
	handleWithin = 2 * time.Second
	ackWithin    = 2300 * time.Millisecond
	openWithin   = 2800 * time.Millisecond
)

var errTriggerExpired = errors.New("the answer took longer than Slack allows")

type interaction struct {
	*slack.InteractionCallback
	envelopeID string
	came       time.Time
}

func (in interaction) submitted() bool { return in.Type == slack.InteractionTypeViewSubmission }

func (in interaction) click() (click Click, understood bool) {
	click = Click{UserID: in.User.ID, UserName: cmp.Or(in.User.Name, in.User.ID)}
	switch actions := in.ActionCallback.BlockActions; {
	case in.submitted():
		click.Action, click.Value = Action(in.View.CallbackID), in.View.PrivateMetadata
		if in.View.State != nil {
			click.Text = clip(in.View.State.Values[inputID][inputID].Value, maxTyped)
		}
	case in.Type == slack.InteractionTypeBlockActions && len(actions) > 0:
		click.Action, click.Value = Action(actions[0].ActionID), actions[0].Value
	default:
		return click, false
	}
	return click, true
}

// interact acks after the handler, so that a click which Slack shows as taken is on file. A handler
// that overruns is not waited for: Slack would show an error for a click that may yet count.
func (s *session) interact(ctx context.Context, in interaction) {
	var ack sync.Once
	emptyAck := func() { s.ack(ctx, in.envelopeID, nil) }
	overrun := time.AfterFunc(time.Until(in.came.Add(ackWithin)), func() { ack.Do(emptyAck) })
	defer overrun.Stop()

	answer := s.handle(ctx, in)
	if in.submitted() && answer.Refusal != nil {
		ack.Do(func() {
			s.ack(ctx, in.envelopeID, answer.Refusal.inputError())
			answer.Refusal = nil
		})
	}
	ack.Do(emptyAck)
	if !in.submitted() {
		s.show(ctx, in, answer)
	}
	if answer.Refusal != nil {
		s.whisper(ctx, in, answer.Refusal.render())
	}
}

func (s *session) handle(ctx context.Context, in interaction) Answer {
	click, understood := in.click()
	if !understood {
		return Answer{}
	}
	ctx, cancel := context.WithDeadline(ctx, in.came.Add(handleWithin))
	defer cancel()
	click.Outsider = s.isOutsider(ctx, &in.User)
	return s.handlers.Click(ctx, click)
}

// isOutsider goes by the user's team, since in a shared channel the payload's can be ours although theirs is not.
// On Enterprise Grid a person has several workspaces and the payload names one, so there Slack is asked.
func (s *session) isOutsider(ctx context.Context, user *slack.User) bool {
	ours := user.TeamID == s.workspace.TeamID
	if ours || s.workspace.EnterpriseID == "" {
		return !ours
	}
	member, err := s.Member(ctx, user.ID, nil, time.Minute)
	if err != nil {
		s.config.Log.Warn("could not check a person's workspace, so they count as an outsider", "user", user.ID, "error", err)
	}
	return err != nil || member.Outsider
}

func (s *session) show(ctx context.Context, in interaction, answer Answer) {
	var view slack.ModalViewRequest
	switch {
	case answer.Details != nil:
		view = answer.Details.view()
	case answer.Form != nil:
		view = answer.Form.view()
	default:
		return
	}
	err := s.open(ctx, in, view)
	if err == nil {
		return
	}
	s.config.Log.Warn("could not open a modal", "user", in.User.ID, "error", err)
	// The deny has counted, and a complaint would suggest that it has not.
	if Action(view.CallbackID) != DenyReason {
		const text = "Slack did not open the window. Press the button again."
		s.whisper(ctx, in, message{text: text, blocks: []slack.Block{section("⚠️ " + text)}})
	}
}

func (s *session) open(ctx context.Context, in interaction, view slack.ModalViewRequest) error {
	if time.Since(in.came) > openWithin {
		return errTriggerExpired
	}
	opened, err := s.api.OpenViewContext(ctx, in.TriggerID, view)
	if err != nil {
		return s.explain(err)
	}
	return s.sent(opened.ID, nil)
}

// whisper tells only the person who clicked. A form has no channel of its own.
func (s *session) whisper(ctx context.Context, in interaction, m message) {
	channel := cmp.Or(in.Container.ChannelID, s.config.Channel)
	if _, err := s.api.PostEphemeralContext(ctx, channel, in.User.ID, m.options()...); err != nil {
		s.config.Log.Warn("could not answer a person's click", "user", in.User.ID, "error", s.explain(err))
	}
}

func (r *Refusal) render() message {
	text := "🚫 " + plain(r.Text)
	if len(r.Approvers) > 0 {
		text += " Ask " + anyOf(r.Approvers) + "."
	}
	return message{text: fit(escape(r.Text), maxText), blocks: []slack.Block{section(text)}}
}

func (r *Refusal) inputError() *slack.ViewSubmissionResponse {
	return slack.NewErrorsViewSubmissionResponse(map[string]string{inputID: label(r.Text, maxDialogText).Text})
}
