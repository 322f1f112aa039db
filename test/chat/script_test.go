package chat_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

const patience = 45 * time.Second

// Most commands put something on the script's screen. Each TEXT must be a part of it, or with a leading ! must not.
// Variables count inside quotes too.
var commands = map[string]func(*script, []string){
	"node":      (*script).addNode,   // node: adds one, and sets $NODE, $NUMBER, $IP and $INSTANCE
	"fault":     (*script).fault,     // fault FAULT: breaks $NODE, or with "healthy" mends it
	"storm":     (*script).storm,     // storm COUNT FAULT: adds that many nodes to one zone, and breaks them
	"rule":      (*script).rule,      // rule YAML: comes first, and covers only $NODE
	"kubectl":   (*script).kubectl,   // kubectl ARGS...
	"api":       (*script).api,       // api hangs|answers
	"restart":   (*script).restart,   // restart FLAGS...: runs the bot with those from now on
	"oversleep": (*script).oversleep, // oversleep SCHEDULE...: stops the bot, as if two days before now
	"misstart":  (*script).misstart,  // misstart FLAGS...: starts another bot, which must exit with an error
	"audit":     (*script).audit,     // audit FLAGS...: runs `noderepair audit`
	"output":    (*script).output,    // output TEXT...: those lines of the bot's standard output and log

	"slash":         (*script).slash,        // slash USER WORDS...: the final answer
	"ack":           (*script).ack,          // ack USER WORDS...: the first answer
	"mention":       (*script).mention,      // mention USER WORDS...: in the thread of the last card, if there is one
	"home":          (*script).home,         // home USER
	"click":         (*script).click,        // click USER LABEL: a button on the screen
	"refuse-blocks": (*script).refuseBlocks, // refuse-blocks: Slack refuses the next message that has blocks

	"see":   (*script).see,   // see TEXT...
	"until": (*script).until, // until TEXT...: repeats the command before it
	"card":  (*script).card,  // card TEXT...: waits for the latest card of $NODE to show that
	"reply": (*script).reply, // reply TEXT...: waits for a message in the thread of the last card or mention
	"post":  (*script).post,  // post TEXT...: waits for a message anywhere
	"count": (*script).count, // count N TEXT...: that many messages show that
}

// script is the state of one script.
type script struct {
	*testscript.TestScript
	// since is how many messages there were when it began.
	since int
	// screen is what it last looked at, and message what holds that screen's buttons.
	screen  string
	message fakeslack.Message
	// thread is the TS of the last card or mention.
	thread  string
	nodeUID string
	// again repeats the last command.
	again func()
}

type scriptKey struct{}

func scripts(dir string, setup func(*testscript.Env) error) testscript.Params {
	params := testscript.Params{Dir: dir, Setup: setup, Cmds: map[string]func(*testscript.TestScript, bool, []string){}}
	for name, command := range commands {
		params.Cmds[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("put the ! before a text, not before %s", name)
			}
			s := ts.Value(scriptKey{}).(*script)
			s.TestScript = ts
			for i, arg := range args {
				args[i] = os.Expand(arg, ts.Getenv)
			}
			command(s, args)
			s.again = func() { command(s, args) }
		}
	}
	return params
}

// begin fails the script if Slack or OOS would have refused anything while it ran.
func begin(env *testscript.Env) error {
	env.Values[scriptKey{}] = &script{since: len(box.Slack.Messages())}
	slack, oos := len(box.Slack.Violations()), len(box.OOS.Violations())
	env.Defer(func() {
		if refused := slices.Concat(box.Slack.Violations()[slack:], box.OOS.Violations()[oos:]); len(refused) > 0 {
			env.T().Fatal("the real services would have refused: ", strings.Join(refused, "; "))
		}
	})
	return nil
}

func shows(screen string, texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool {
		part, absent := strings.CutPrefix(text, "!")
		return strings.Contains(screen, part) == absent
	})
}

func (s *script) see(texts []string) {
	s.Logf("%s", s.screen)
	for _, text := range texts {
		if !shows(s.screen, []string{text}) {
			s.Fatalf("the screen does not fit %q", text)
		}
	}
}

func (s *script) until(texts []string) {
	eventually(func() bool {
		s.again()
		return shows(s.screen, texts)
	})
	s.see(texts)
}

func eventually(done func() bool) bool {
	return wait.PollUntilContextTimeout(context.Background(), 100*time.Millisecond, patience, true,
		func(context.Context) (bool, error) { return done(), nil }) == nil
}

// context bounds a call that has no time limit of its own.
func (s *script) context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	s.Defer(cancel)
	return ctx
}
