package suggest

import "testing"

func TestNearest(t *testing.T) {
	names := []string{"cmd", "workdir", "dry_run", "paths", "timeout_ms", "yield_time_ms"}
	for word, want := range map[string]string{
		"dryrun": "dry_run", "dryRun": "dry_run", "dry_rnu": "dry_run", "path": "paths", "command": "cmd",
		"dir": "workdir", "timeout": "timeout_ms", "yield": "yield_time_ms", "banana": "", "": "", "x": "",
	} {
		if got := Nearest(word, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
