package shell_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/noderepair/noderepair/test/internal/machine/shell"
)

func newShell() shell.Shell {
	return shell.Shell{
		Files: shell.NewFiles(map[string]string{"/etc/abc": "a\nb\nc\n"}),
		Now:   func() time.Time { return time.Unix(1000, 0) },
	}
}

func TestScripts(t *testing.T) {
	for _, tc := range []struct {
		script, want string
		status       int
	}{
		{`echo out; echo err >&2; exit 194`, "out\nerr\n", 194},
		{`reboot`, "reboot: not found\n", 127},
		{`/bin/cat /etc/abc`, "a\nb\nc\n", 0},
		{"x=1; cat <<EOF\n$x\nEOF\ncat <<'EOF'\n$x\nEOF", "1\n$x\n", 0},
		{`echo 1 >f; echo 2 >>f; cat </root/f; echo 3 >f; cat f`, "1\n2\n3\n", 0},
		{`echo 1 >/dev/null; cat /dev/null; echo 2 >/dev/stderr`, "2\n", 0},
		{`{ echo 1 >/none/f; } 2>/dev/null`, "", 1},
		{`cd /tmp; touch b a; echo *; pwd -P; mv a c; ls`, "a b\n/tmp\nb\nc\n", 0},
		{`[ -d /etc ] && [ -s /etc/abc ] && [ ! -x /etc/abc ] && [ -x /bin/sh ]`, "", 0},
		{`command -v cat; command -v reboot`, "/usr/bin/cat\n", 1},
		{`echo() { :; }; command echo hi`, "hi\n", 0},
		{`f() { false; return; }; f`, "", 1},
		{`eval 'x=1'; echo 'y=2' >f; . ./f; echo $x$y ~`, "12 /root\n", 0},
		{`trap 'echo bye' INT EXIT; trap 'echo no' TERM; exit 3`, "bye\n", 3},

		{`export a=1; b=2; c=3 sh -c 'echo "$0 $1 $a$b$c"; a=9; exit 4' n p; echo $? $a`, "n p 13\n4 1\n", 0},
		{`echo 'echo $1; exit 5' >s; sh s arg; echo $?`, "arg\n5\n", 0},
		{`echo 'false; echo no' | sh -e`, "", 1},
		{`sh none 2>/dev/null`, "", 127},
		{`sh -c 'if' 2>/dev/null; echo $?`, "2\n", 0},
		{`sh -c 'shift -1' 2>/dev/null; echo $?`, "2\n", 0},

		{`echo hi | base64; echo aGkK | base64 -d`, "aGkK\nhi\n", 0},
		{`echo '!' | base64 -d`, "base64: invalid input\n", 1},
		{`date +%s; sleep 1h; date +%s`, "1000\n4600\n", 0},
		{`timeout 5 sleep 9; echo $?; date +%s`, "124\n1005\n", 0},
		{`timeout -k 1 -s KILL 5 sh -c 'while :; do sleep 1; done; echo no'`, "", 137},
		{`timeout 5 sh -c 'timeout 60 sleep 9; echo no'`, "", 124},
		{`timeout 0.01 sh -c 'while :; do :; done'`, "", 124},
		{`timeout 9 sh -c 'sleep 8; exit 3'`, "", 3},
		{`timeout soon true 2>/dev/null`, "", 125},

		{`umask 077; mkdir -m 700 d && mkdir d`, "mkdir: create /root/d: file exists\n", 1},
		{`mkdir a/b 2>/dev/null || mkdir -p a/b a/b && ls a`, "b\n", 0},
		{`mkdir -p /etc/abc/d 2>/dev/null`, "", 1},
		{`d=$(mktemp -d); touch "$d/f"; rm "$d" 2>/dev/null || rm -r "$d"; [ -e "$d/f" ]`, "", 1},
		{`rm -f none; echo $?; rm none 2>/dev/null`, "0\n", 1},
		{`touch f; rm -rf ""; ls`, "f\n", 0},
		{`cat none /etc/abc 2>/dev/null`, "a\nb\nc\n", 1},

		{`head -n 2 /etc/abc; head -1 /etc/abc; head -c 1 /etc/abc`, "a\nb\na\na", 0},
		{`tail -n 1 /etc/abc; tail -n +2 /etc/abc; tail -c 3 /etc/abc`, "c\nb\nc\n\nc\n", 0},
		{`wc -l </etc/abc; wc -c /etc/abc`, "3\n6 /etc/abc\n", 0},
		{`tac /etc/abc | tr 'a-b\n' 'A-B,'; printf 'x\0001 2' | tr -cd '[:alnum:]'`, "c,B,A,x12", 0},
		{`printf '10\n9\n9\n' >f; sort -u f; sort -rn f`, "10\n9\n10\n9\n9\n", 0},
		{`echo a=b=c | cut -d = -f 2-; echo abcd | cut -c 2-3`, "b=c\nbc\n", 0},
		{`grep -v b /etc/abc; grep -ci 'A\|B' /etc/abc; echo 'x12 y3' | grep -oE '[0-9]+'`, "a\nc\n2\n12\n3\n", 0},
		{`echo b >f; grep -vxFf f /etc/abc; grep -cvxFf /dev/null /etc/abc`, "a\nc\n3\n", 0},
		{`grep -q 'a|b' /etc/abc`, "", 1},
		{`grep a none 2>/dev/null`, "", 2},
		{`xargs -n 2 </etc/abc; xargs -r echo no; xargs echo once`, "a b\nc\nonce\n", 0},
		{`printf 'a b\000c' | xargs -0 -n 1; echo 3 1 1 2 | xargs -P 2 -n 1 sleep; date +%s`, "a b\nc\n1004\n", 0},
		{`printf 'b-2\nc-1\na-2\n' | sort -s -u -t - -k 2 | rev`, "1-c\n2-b\n", 0},
		{`touch a.1 b.gz c; find /root -type f ! -name 'a*' \( -name '*.[0-9]' -o -name '*.gz' \)`, "/root/b.gz\n", 0},
		{`find /etc -type f -printf '%k %p\n'; find /etc -maxdepth 0; find /etc -newest`, "1 /etc/abc\n/etc\nfind: unknown predicate \"-newest\"\n", 1},
		{`ls -d /etc; ls -d /none`, "/etc\nls: cannot access '/none': No such file or directory\n", 2},
		{`xargs -n 1 sh -c 'echo $0; false' </etc/abc`, "a\nb\nc\n", 123},
	} {
		t.Run(tc.script, func(t *testing.T) {
			got, status := newShell().Run(t.Context(), tc.script)
			if got != tc.want || status != tc.status {
				t.Errorf("got %q, status %d; want %q, status %d", got, status, tc.want, tc.status)
			}
		})
	}
}

func TestUnknownFlagsAreErrors(t *testing.T) {
	for program := range strings.FieldsSeq("base64 cat cut date grep head ls mkdir mktemp mv pwd rev rm sh sleep sort tac tail timeout touch tr umask wc xargs") {
		if out, status := newShell().Run(t.Context(), program+" -Z 1 2"); status == 0 || !strings.Contains(out, "unknown shorthand flag") {
			t.Errorf("%s -Z gave %q, status %d", program, out, status)
		}
	}
}

func TestEndlessScriptsEndWithTheContext(t *testing.T) {
	for _, script := range []string{
		`started; while :; do :; done`,
		`started; while :; do sleep 1; done`,
		`sh -c 'started; until false; do echo y; done' | cat | tail -n 1`,
		`x=$(started; while :; do :; done)`,
		`{ started; while :; do :; done; } & wait`,
		`trap 'started; while :; do :; done' EXIT`,
	} {
		t.Run(script, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			sh := newShell()
			sh.Programs = map[string]shell.Program{"started": func(context.Context, *shell.Process) error {
				time.AfterFunc(10*time.Millisecond, cancel)
				return nil
			}}
			if out, status := sh.Run(ctx, script); status != 137 {
				t.Errorf("got %q, status %d; want it killed", out, status)
			}
		})
	}
}

func TestEndlessRecursionFails(t *testing.T) {
	for _, script := range []string{`f() { f; }; f`, `echo 'sh s' >s; sh s`, `echo '. ./s' >s; . ./s`} {
		if out, status := newShell().Run(t.Context(), script); status == 0 || !strings.Contains(out, "recursion is too deep") {
			t.Errorf("%s gave %q, status %d", script, out, status)
		}
	}
}

func TestOutputAndFilesAreBounded(t *testing.T) {
	sh := newShell()
	sh.Files = shell.NewFiles(map[string]string{"/big": strings.Repeat("x", shell.MaxOutput)})
	out, _ := sh.Run(t.Context(), `cat /big /big /big; while cat /big >>/tmp/f; do :; done`)
	if len(out) != shell.MaxOutput || !strings.HasSuffix(out, "no space left on device\n") {
		t.Errorf("got %d bytes ending in %q", len(out), out[len(out)-40:])
	}
}
