// Package testenv finds the real programs that tests run against.
//
// On a contributor's machine a missing program skips the test, and `make test`
// lists it. In CI, which installs every one of them first, it fails the test.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Need returns the path of a program on PATH, or ends the test as [Missing] does.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, program)
	}
	return path
}

// Missing ends a test that cannot run without what it names.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("missing program: %s", what)
	}
	t.Skipf("missing program: %s", what)
}
