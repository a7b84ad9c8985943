package workspace

import (
	"io/fs"
	"os"
	"strings"
)

const noBlock = 0

func samePath(a, b string) bool { return strings.EqualFold(a, b) }

// copyAttributes leaves the new file with the ACL that its folder hands down.
func copyAttributes(_, _ *os.File, _ fs.FileInfo) {}
