package survey

import "io/fs"

// HasOtherNames reports whether a file is known to be hard-linked, which a listing on Windows does not say.
func HasOtherNames(fs.FileInfo) bool { return false }
