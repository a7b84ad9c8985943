package home

import (
	"os"
	"path/filepath"
)

func userStateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	return Expand("~/.local/state")
}
