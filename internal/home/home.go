// Package home finds the folders where Tieline keeps its config and state, and
// reads, writes and locks the files in them. Several processes share one home.
package home

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A Home is the folders of one installation. They may be the same folder.
type Home struct {
	Config string // config.toml
	State  string // keys, session logs, locks
}

// Find returns the home in dir, or in $TIELINE_HOME, or in the platform's usual folders.
// It creates nothing.
func Find(dir string) (Home, error) {
	if dir = cmp.Or(dir, os.Getenv("TIELINE_HOME")); dir != "" {
		dir, err := Abs(dir)
		return Home{Config: dir, State: dir}, err
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return Home{}, fmt.Errorf("%w; set TIELINE_HOME to a folder for Tieline's config and state", err)
	}
	state, err := userStateDir()
	if err != nil {
		return Home{}, fmt.Errorf("%w; set TIELINE_HOME to a folder for Tieline's config and state", err)
	}
	return Home{Config: filepath.Join(config, "tieline"), State: filepath.Join(state, "tieline")}, nil
}

// ConfigFile returns the path of config.toml.
func (h Home) ConfigFile() string { return filepath.Join(h.Config, "config.toml") }

// Path returns a path in the state folder.
func (h Home) Path(elem ...string) string {
	return filepath.Join(h.State, filepath.Join(elem...))
}

// Expand replaces a leading ~ with the user's home folder.
func Expand(path string) (string, error) {
	rest, ok := strings.CutPrefix(path, "~")
	if !ok || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path, nil
	}
	dir, err := os.UserHomeDir()
	return filepath.Join(dir, rest), err
}

// Abs is [filepath.Abs] after [Expand].
func Abs(path string) (string, error) {
	path, err := Expand(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
