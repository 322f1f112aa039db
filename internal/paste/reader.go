package paste

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/internal/diagnosis"
)

// maxMessage is how long a row or a message grows by taking in the lines that follow it.
const maxMessage = 2048

var (
	command = regexp.MustCompile(`^(?:.{0,120}?[$#%>❯➜] ?|➜ .{0,80}? )?(?:sudo )?(?:k3s |microk8s[. ])?(?:kubectl(?:\.exe|\.sh)?|oc|k|kc) (?:-\S+ (?:\S+ )?)*?(?:describe|get|events|logs|top)\b(.*)`)
	prompt  = regexp.MustCompile(`^(?:\$ |(?:\(\S+\) )?\[?[\w.-]+@[\w.-]+[: ][^$#%]{0,80}[$#%](?: |$)|PS [A-Z]:\\)`)
	// nodeArgument finds the node in the arguments of a command.
	nodeArgument = regexp.MustCompile(`^ (?:no|nodes?)\b(?:[ /]([a-z0-9][a-z0-9.-]*)(?: \||$| -))?`)
	// logLine is the start of a line of klog, syslog, dmesg, logrus, or any log with ISO times.
	logLine = regexp.MustCompile(`^(?:[IWEF]\d{4} \d|[A-Z][a-z]{2} \d\d? \d\d:|\[ ?\d+\.\d+\]|\[[A-Z][a-z]{2} [A-Z][a-z]{2} |time=|\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d|(?:kernel|\w+\[\d+\]): )`)
	// filler is a table's header or rule, or the mark of something left out.
	filler = regexp.MustCompile(`^(?:[-=_.:+ ]+$|(?i:(?:(?:type|status|reason|message|age|from|last ?seen|first ?seen|count|name|namespace|kind|object|source|sub\w+|last\w+time)(?: |$)){2,}$))`)
)

// reader reads one source.
type reader struct {
	all    *gathered
	source int
	// inner is true of the reader of a string within JSON.
	inner bool

	draft draft
	// row is a table row that the next line may continue.
	row string
	// cellPerLine is true of a row copied from a web console.
	cellPerLine bool
	record      record
	block       block
	flow        flow
	// columns is the header of a table of custom columns.
	columns       []string
	askedForNodes bool

	// otherKind is the first kind of object seen that is not a node. An object outranks events, which may be its own.
	otherKind string
	firstLine string
}

func (r *reader) read(text string) {
	for line := range lines(text) {
		r.readLine(line)
	}
	r.endOutput()
}

func (r *reader) readLine(line string) {
	indent := len(line) - len(strings.TrimLeft(line, " "))
	text := strings.TrimSpace(line)
	if text != "" && r.continueMessage(indent, text) {
		return
	}
	r.endMessage()
	switch {
	case text == "":
		r.endRow()
	case text == separator:
		r.endOutput()
	case r.readFlowField(indent, text):
	case r.isFlow(text):
		r.endRow()
		r.readFlow(text)
	case r.block.skips(indent, text):
	default:
		r.readText(indent, squeeze(text))
	}
}

func (r *reader) readText(indent int, text string) {
	if r.readJoinedFields(text) || r.readCommand(text) {
		return
	}
	if r.firstLine == "" {
		r.firstLine = text
	}
	if r.readColumns(text) {
		return
	}
	if kind := rowKindOf(text); kind >= nodeRow || kind == partialRow && !r.rowAwaits(text) {
		r.startRow(text)
		return
	}
	if r.readField(indent, text) {
		return
	}
	switch {
	case startsWith(filler, text):
		r.endRow()
	case r.row != "" && len(r.row) < maxMessage && !startsWith(logLine, text):
		r.row = rejoin(r.row, text)
	case holdsRows(text):
		r.startRow(text)
	default:
		r.endRow()
		r.readLoose(text)
	}
}

// readCommand takes a typed command as the start of new output.
func (r *reader) readCommand(text string) bool {
	var groups []string
	if strings.Contains(text, "k ") || strings.Contains(text, "c ") || strings.Contains(text, "kubectl") {
		groups, _ = cutMatch(command, text)
	}
	if groups == nil && !startsWith(prompt, text) {
		return false
	}
	r.endOutput()
	if groups != nil {
		node := nodeArgument.FindStringSubmatch(groups[1])
		if r.askedForNodes = node != nil; r.askedForNodes {
			r.draft.suggestName(node[1])
		}
	}
	// Where line ends were lost, the output follows on the command's line.
	return !holdsRows(text)
}

// statedCondition finds a condition inside a line, as jsonpath templates, alerts and detectors write it.
var statedCondition = regexp.MustCompile(`\b([A-Z]\w+)(?: ?[=:] ?| is now: )(True|False|Unknown)\b`)

// readLoose reads a line that is no row and no field: a log line, a lone message, or prose.
func (r *reader) readLoose(text string) {
	if r.readLogged(text) || r.readStated(text) || !diagnosis.CarriesSignal(text) {
		return
	}
	line := event{Event: corev1.Event{Message: text}, prose: !startsWith(logLine, text)}
	if !line.prose && r.draft.isOther() {
		r.endOutput()
	}
	r.draft.events = append(r.draft.events, line)
}

func (r *reader) readStated(text string) (found bool) {
	if !hasStatus(text) {
		return false
	}
	stated := statedCondition.FindAllStringSubmatchIndex(text, -1)
	for i, at := range stated {
		name, end := text[at[2]:at[3]], len(text)
		// In a sentence, anything may be Ready.
		inSentence := name == string(corev1.NodeReady) && len(stated) == 1 && at[0] > 0 && !strings.Contains(strings.ToLower(text), "node")
		if !diagnosis.KnowsCondition(name) || inSentence {
			continue
		}
		if i+1 < len(stated) {
			end = stated[i+1][0]
		}
		found = true
		r.addCondition(corev1.NodeCondition{
			Type: corev1.NodeConditionType(name), Status: parseStatus(text[at[4]:at[5]]), Message: strings.Trim(text[at[1]:end], " ,;:"),
		})
	}
	return found
}

// endOutput ends all that is open, since what follows is another command's output or another document.
func (r *reader) endOutput() {
	r.endMessage()
	r.endRow()
	r.endObject()
	r.block, r.flow = block{}, flow{}
}

func (r *reader) endObject() {
	r.endRecord()
	r.endDraft()
}

func (r *reader) endDraft() {
	if r.draft.isOther() {
		r.noteOther(r.draft.otherKind())
		r.all.overhear(r.draft.events...)
	}
	r.all.add(r.draft, r.source)
	r.draft = draft{}
}

func (r *reader) noteOther(kind string) {
	if r.otherKind == "" || r.otherKind == kindEvent {
		r.otherKind = kind
	}
}
