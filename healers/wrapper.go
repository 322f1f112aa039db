package healers

import (
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"
)

const (
	// maxScriptBytes is what fits in an OOS command once it is encoded and wrapped.
	maxScriptBytes = 11 << 10
	// printedBytes is how much of a script's output the wrapper passes on. OOS would cut the middle out of much more.
	printedBytes = 8 << 10
	// wrapperSlack is how much longer than its script the wrapper may take.
	wrapperSlack = time.Minute

	// markerDir holds a folder, named by the key, for each step that has reached the node since it booted.
	markerDir    = "/run/noderepair"
	markerPrefix = "noderepair-result"
)

// What a marker says in place of an exit code, when the wrapper did not run the script.
const (
	refusedRepeat = "repeat"
	refusedLate   = "late"
	refusedSetup  = "setup"
)

// wrapper runs on the node, around every script. Its reasons:
//   - It always exits 0. Otherwise OOS drops the output, and on 193 or 194 the
//     cloud agent powers the machine off or reboots it.
//   - It writes only to /run, which is in memory, since the disk may be full or
//     read-only. That rules out here-documents, which some shells keep in /tmp.
//   - It looks for a repeat before it looks at the clock, because "late" is taken
//     as proof that the script never ran.
//   - Output goes through a pipe, so that a flood cannot fill /run. The time-out
//     on cat ends the wait for a daemon that has inherited the pipe.
const wrapper = `dir=` + markerDir + `/@KEY@
finish() {
	printf '\n%s %s %s\n' ` + markerPrefix + ` @KEY@ "$1"
	exit 0
}
if ! (umask 077 && mkdir -p ` + markerDir + ` && mkdir "$dir"); then
	[ -d "$dir" ] && finish ` + refusedRepeat + `
	finish ` + refusedSetup + `
fi
@DEADLINE@
printf %s '@SCRIPT@' | base64 -d >"$dir/script" || finish ` + refusedSetup + `
{
	timeout -k 10 @TIMEOUT@ @SHELL@ "$dir/script" </dev/null
	echo "$?" >"$dir/code"
} 2>&1 | timeout @PATIENCE@ cat | tail -c @PRINTED@
code=$(cat "$dir/code")
rm -f "$dir/script" "$dir/code"
finish "$code"
`

// wrap returns the command that OOS is to run. A zero notAfter lets it run at any time.
func wrap(script, key string, timeout time.Duration, notAfter time.Time) string {
	deadline := ""
	if !notAfter.IsZero() {
		deadline = fmt.Sprintf(`[ "$(date +%%s)" -le %d ] || finish %s`, notAfter.Unix(), refusedLate)
	}
	shell := "sh"
	if program, _ := interpreter(script); program == "bash" {
		shell = program // on a node without it the step fails, since sh would misread the script
	}
	return strings.NewReplacer(
		"@SHELL@", shell,
		"@KEY@", key,
		"@DEADLINE@", deadline,
		// Encoded, the script can neither end the quotes nor hold the {{ that OOS expands.
		"@SCRIPT@", base64.StdEncoding.EncodeToString([]byte(script)),
		"@TIMEOUT@", fmt.Sprint(int(timeout.Seconds())),
		"@PATIENCE@", fmt.Sprint(int((timeout + wrapperSlack/2).Seconds())),
		"@PRINTED@", fmt.Sprint(printedBytes),
	).Replace(wrapper)
}

var shebang = regexp.MustCompile(`\A#![ \t]*(?:\S*/env(?:[ \t]+-S)?((?:[ \t]+-\S+)*)[ \t]+)?(\S+)(.*)`)

// interpreter returns the name of the program that a script asks for, and the flags on
// that line. The script cannot just be executed, since /run is often mounted noexec.
func interpreter(script string) (program, flags string) {
	if match := shebang.FindStringSubmatch(script); match != nil {
		return path.Base(match[2]), strings.TrimSpace(match[1] + match[3])
	}
	return "sh", ""
}

// unwrap splits what the wrapper printed into the script's output and the
// marker's last word, which is empty if there is no marker. The last marker
// counts, since a script can print one too.
func unwrap(printed, key string) (output, word string) {
	marker := "\n" + markerPrefix + " " + key + " "
	output = printed
	// The newline added here stands in for one that OOS may have trimmed.
	if at := strings.LastIndex("\n"+printed, marker); at >= 0 {
		word, _, _ = strings.Cut(printed[at+len(marker)-1:], "\n")
		output = printed[:max(at-1, 0)]
	}
	// A line that the wrapper cut may hold a secret without the name that gives it away.
	if _, whole, ok := strings.Cut(output, "\n"); ok && len(output) >= printedBytes && whole != "" {
		output = whole
	}
	return output, strings.TrimSpace(word)
}
