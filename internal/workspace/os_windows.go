package workspace

import (
	"io/fs"
	"os"
)

const noBlock = 0

// copyAttributes leaves the new file with the ACL that its folder hands down.
func copyAttributes(_, _ *os.File, _ fs.FileInfo) {}
