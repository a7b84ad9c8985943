package shell

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tieline/tieline/internal/config"
)

// Command returns the command line that runs a script. A script too long for an
// argument goes in a temporary file, which cleanup removes.
func (s Shell) Command(script string, login bool) (argv []string, cleanup func(), err error) {
	if strings.ContainsRune(script, 0) {
		return nil, nil, errors.New("the command holds a NUL byte, which no shell can take")
	}
	d := s.dialect
	options := d.noLogin
	if login {
		options = d.login
	}
	script += d.epilogue
	if len(script) <= longestArgument {
		return slices.Concat(s.argv, options, d.inline, []string{script}), func() {}, nil
	}
	if s.Custom {
		return nil, nil, fmt.Errorf("the command has %d bytes, and shell %q takes at most %d; pass the bulk as stdin", len(script), s.Name, longestArgument)
	}
	f, err := os.CreateTemp("", "tieline-*"+d.extension)
	if err != nil {
		return nil, nil, err
	}
	cleanup = func() { _ = os.Remove(f.Name()) }
	_, err = f.WriteString(script)
	if err = errors.Join(err, f.Close()); err != nil {
		cleanup()
		return nil, nil, err
	}
	return slices.Concat(s.argv, options, d.file, []string{f.Name()}), cleanup, nil
}

// Environ returns the environment of a command that nobody is sitting at: the
// agent's own, then what keeps pagers, editors and prompts from hanging it, then
// the owner's variables, then the call's.
func Environ(cfg config.Shell, dir string, call map[string]string) ([]string, error) {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TIELINE_") })
	env = append(env,
		"PWD="+dir,
		"TERM=dumb",
		"PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat", "AWS_PAGER=", "SYSTEMD_PAGER=",
		"EDITOR=false", "VISUAL=false",
		"GIT_EDITOR=true", // a merge or rebase takes its prepared message; a commit with none aborts
		"GIT_SEQUENCE_EDITOR=true",
		"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never",
		"DEBIAN_FRONTEND=noninteractive",
		"PYTHONUNBUFFERED=1",
	)
	if !cfg.KeepColor {
		env = append(env, "NO_COLOR=1")
	}
	for _, variables := range []map[string]string{cfg.Env, call} {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(variables[name], 0) {
				return nil, fmt.Errorf("environment variable %q: a name cannot be empty or hold \"=\", and nothing can hold a NUL byte", name)
			}
			env = append(env, name+"="+variables[name])
		}
	}
	return env, nil
}
