package bot

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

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
// An outsider is shown neither Details nor a Page.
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

var membersOnly = Refusal{Text: "Only members of this workspace can use the bot."}

type interaction struct {
	*slack.InteractionCallback
	envelope
}

func (in interaction) submitted() bool { return in.Type == slack.InteractionTypeViewSubmission }

func (in interaction) fromHome() bool { return in.View.Type == slack.VTHomeTab }

func (in interaction) click() (click Click, understood bool) {
	click = Click{UserID: in.User.ID, UserName: cmp.Or(in.User.Name, in.User.ID)}
	switch actions := in.ActionCallback.BlockActions; {
	case in.submitted():
		click.Action, click.Value = Action(in.View.CallbackID), in.View.PrivateMetadata
		if in.View.State != nil {
			click.Text = in.View.State.Values[inputID][inputID].Value
		}
	case in.Type == slack.InteractionTypeBlockActions && len(actions) > 0 && !strings.HasPrefix(actions[0].ActionID, linkAction):
		click.Action, click.Value = Action(actions[0].ActionID), actions[0].Value
	default:
		return click, false
	}
	return click, true
}

// oversize refuses what no button or form of the bot's can have sent. Cut short, it might mean something else.
func (c Click) oversize() *Refusal {
	switch {
	case len(c.Value) > maxValue:
		return &Refusal{Text: fmt.Sprintf("Nothing was done. A button's value has at most %d bytes.", maxValue)}
	case utf8.RuneCountInString(c.Text) > maxTyped:
		return &Refusal{Text: fmt.Sprintf("That is too long. Write at most %d characters.", maxTyped)}
	}
	return nil
}

// interact acks after the handler, so that a click which Slack shows as taken is on file. A handler
// that overruns is not waited for: Slack would show an error for a click that may yet count.
func (s *session) interact(ctx context.Context, in interaction) {
	click, understood := in.click()
	if !understood {
		s.ack(ctx, in.envelope, nil)
		return
	}
	leave, no := s.admit(click.lane())
	if no != nil {
		if !s.ackClick(ctx, in, &no.Refusal) {
			s.turnAway(ctx, s.clicker(in), no)
		}
		return
	}
	defer leave()

	inTime := s.ackIfLate(ctx, in.envelope, nil)
	answer := s.handle(ctx, in, click)
	if inTime() && s.ackClick(ctx, in, answer.Refusal) {
		answer.Refusal = nil
	}
	s.reveal(Urgent(ctx), in, answer)
	if in.fromHome() {
		s.drawHome(ctx, in.User.ID)
	}
}

// ackClick reports whether the ack has told the refusal, as that of a form can.
func (s *session) ackClick(ctx context.Context, in interaction, refusal *Refusal) (told bool) {
	if in.submitted() && refusal != nil {
		return s.ack(ctx, in.envelope, refusal.inputError())
	}
	s.ack(ctx, in.envelope, nil)
	return false
}

func (s *session) handle(ctx context.Context, in interaction, click Click) Answer {
	if refusal := click.oversize(); refusal != nil {
		return Answer{Refusal: refusal}
	}
	ctx, cancel := context.WithDeadline(ctx, in.came.Add(handleWithin))
	defer cancel()
	click.Outsider = s.isOutsider(ctx, in.User.ID, in.User.TeamID)
	answer := s.handlers.Click(ctx, click)
	if click.Outsider && (answer.Details != nil || answer.Page != nil) {
		return Answer{Refusal: &membersOnly}
	}
	return answer
}

// isOutsider goes by the user's team, since in a shared channel the payload's can be ours although theirs is not.
// On Enterprise Grid a person has several workspaces and the payload names one, so there Slack is asked.
func (s *session) isOutsider(ctx context.Context, userID, teamID string) bool {
	ours := teamID == s.workspace.TeamID
	if ours || s.workspace.EnterpriseID == "" {
		return !ours
	}
	return s.slackSaysOutsider(ctx, userID)
}

func (s *session) slackSaysOutsider(ctx context.Context, userID string) bool {
	member, err := s.Member(ctx, userID, nil, time.Minute)
	if err != nil {
		s.config.Log.Warn("could not check a person's workspace, so they count as an outsider", "user", userID, "error", err)
	}
	return err != nil || member.Outsider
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
