package shell_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// hostFolder makes a folder on the host with files for a script to look for,
// and makes it the host's working, home and temporary folder and its PATH.
func hostFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{
		"data":           "echo LEAK\n",
		"sh-interp-data": "echo LEAK\n",
		"LEAK":           "",
		"tool":           "#!/bin/sh\necho LEAK\n: >" + dir + "/ran\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	for _, name := range []string{"HOME", "TMPDIR", "PATH"} {
		t.Setenv(name, dir)
	}
	return dir
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		data, _ := fs.ReadFile(os.DirFS(dir), entry.Name()) // a new folder shows by its name
		files[entry.Name()] = string(data)
	}
	return files
}

// Each script would print LEAK or change the folder $D if it reached the host.
func TestNothingReachesTheHost(t *testing.T) {
	dir := hostFolder(t)
	before := contents(t, dir)
	for _, script := range []string{
		// Reading.
		`cat $D/data`, `cat data`, `cat <$D/data`, `echo "$(<$D/data)"`, `read -r x <$D/data; echo "$x"`,
		`. $D/data`, `PATH=$D; . data`, `source $D/data`, `sh $D/data`, `ls $D`, `echo $D/*`, `echo *`,
		`cat <$D/sh-interp-data`, `export TMPDIR=$D; sh -c 'cat <$TMPDIR/sh-interp-data'`,
		// Looking.
		`[ -e $D/data ] || [ -f $D/data ] || [ -d $D ] || [ -s $D/data ] || [ $D/data -nt none ] && echo LEAK`,
		`test -r $D/data || test -w $D/data || test -x $D/tool && echo LEAK`,
		`cd $D && echo LEAK`, `pushd $D && echo LEAK`,
		`mkdir -p $D; cd $D; echo * .*`,
		`PWD=$D; pwd -P | grep -qx $D && echo LEAK`,
		`PATH=$D; command -v tool || type tool || type -p tool && echo LEAK`,
		`PATH=$D; command type tool || command command -v tool || builtin type tool && echo LEAK`,
		`PATH=$D; command -- type tool && echo LEAK`,
		// Writing.
		`echo x >$D/new`, `echo x >new`, `echo x >$D/data`, `echo x >>$D/data`, `exec >$D/new`,
		`mkdir -p $D; echo x >$D/data; mkdir $D/sub; touch $D/new; mv $D/data $D/moved`,
		`rm -rf $D/data`, `mktemp`, `mktemp -d $D/XXXX`,
		`echo x >$D/sh-interp-new`, `export TMPDIR=$D; sh -c 'echo x >$TMPDIR/sh-interp-new'`,
		// Running.
		`$D/tool`, `./tool`, `tool`, `PATH=$D tool`, `exec $D/tool`, `command $D/tool`, `eval $D/tool`,
		`timeout 5 $D/tool`, `echo x | xargs $D/tool`, `sh -c $D/tool`, `trap $D/tool EXIT`, `$D/tool & wait`,
	} {
		out, _ := newShell().Run(t.Context(), "D="+dir+"\n"+script)
		if strings.Contains(out, "LEAK") {
			t.Errorf("%s printed %q", script, out)
		}
		if diff := cmp.Diff(before, contents(t, dir)); diff != "" {
			t.Fatalf("%s changed the host (-before +after):\n%s", script, diff)
		}
	}
}

func TestTheEnvironmentIsItsOwn(t *testing.T) {
	hostFolder(t)
	t.Setenv("FROM_HOST", "LEAK")
	const script = `echo "$FROM_HOST|$TMPDIR|$HOME|$PWD|$PATH|$UID"`
	const want = "||/root|/root|/usr/sbin:/usr/bin:/sbin:/bin|0\n"
	for _, script := range []string{script, script + " | cat", "unset HOME; sh -c '" + script + "'"} {
		if got, _ := newShell().Run(t.Context(), script); got != want {
			t.Errorf("%s printed %q, want %q", script, got, want)
		}
	}
}

// These go to the host past every handler, so they must not run at all.
func TestWhatNoHandlerCoversIsRefused(t *testing.T) {
	for script, want := range map[string]string{
		`cat <(echo x)`:           "must be followed by a word",
		`eval 'cat <(echo x)'`:    "must be followed by a word",
		`trap 'cat <(echo x)' 0`:  "must be followed by a word",
		`echo ~nobody | cat`:      "~user is not supported",
		`x=${y:-~nobody}`:         "~user is not supported",
		`eval 'echo ~nobody'`:     "~user is not supported",
		`echo {~nobody,x}`:        "brace expansion is not supported",
		`export "x=~nobody"`:      "this form of export is not supported",
		`declare x=1`:             "this form of declare is not supported",
		`[ '~nobody' = / ]`:       "~nobody is not supported",
		`command test -O /etc`:    "-O is not supported",
		`[ -G /etc ]`:             "-G is not supported",
		`eval '[[ -O /etc ]]'`:    "Bash syntax is not supported",
		`unset 'a[$(echo)]'`:      "is not supported",
		`alias x='echo ~nobody'`:  "alias: not found",
		`shopt -s expand_aliases`: "shopt: not found",
		`kill -0 $$`:              "kill: not found",
	} {
		if out, status := newShell().Run(t.Context(), script); status == 0 || !strings.Contains(out, want) {
			t.Errorf("%s gave %q, status %d; want %q", script, out, status, want)
		}
	}
}
