package sandbox

import (
	"context"
	"errors"

	"github.com/tieline/tieline/internal/config"
	"github.com/tieline/tieline/internal/policy"
	"github.com/tieline/tieline/internal/proc"
	"github.com/tieline/tieline/internal/workspace"
)

const cure = "run "

type kernel struct{}

// Windows has no backend, so strict refuses commands.
func candidates(string, *kernel) []backend { return nil }

func systemPaths() []string { return nil }

func socketFolders() []string { return nil }

type helper struct{ host proc.Starter }

func (*helper) running() bool { return false }

func (*helper) close() {}

// Limit refuses to run a command without the limits that the owner set.
func Limit(limits config.Limits, argv []string) ([]string, error) {
	if limits.Processes != 0 || limits.Memory != 0 || limits.CPUTime != 0 || limits.FileSize != 0 {
		return nil, policy.Refuse("the command did not run, because resource limits cannot be enforced on Windows. The owner can set them to 0.")
	}
	return argv, nil
}

// SelfTest has no sandbox to try.
func (*Set) SelfTest(context.Context, *workspace.Workspace) ([]Trial, error) {
	return nil, errors.New("there is no sandbox on Windows to test: commands are refused in strict, and unconfined otherwise")
}
