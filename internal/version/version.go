// Package version says which Tieline this is.
package version

import "runtime/debug"

const module = "github.com/tieline/tieline"

// String returns the version that Go stamped into the build, also in a program that embeds Tieline.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "dev"
}
