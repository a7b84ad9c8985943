package files

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/tieline/tieline/internal/textfile"
)

// A version is a checksum of all of a file's bytes, since a size and a time miss
// a quick rewrite. It guards against accidents, so a CRC will do, at the speed of memory.
const versionFormat = "%08x"

func versionOf(content []byte) string {
	return fmt.Sprintf(versionFormat, crc32.ChecksumIEEE(content))
}

// readVersion returns "" for a file that is too large to edit, and so has no use for one.
func readVersion(f io.ReaderAt, size int64) (string, error) {
	if size > textfile.MaxSize {
		return "", nil
	}
	sum := crc32.NewIEEE()
	_, err := io.CopyN(sum, io.NewSectionReader(f, 0, size), size)
	if errors.Is(err, io.EOF) { // it has just shrunk
		err = nil
	}
	return fmt.Sprintf(versionFormat, sum.Sum32()), err
}

func versionField(version string) string {
	if version == "" {
		return ""
	}
	return " version=" + version
}

// checkVersion does not tell the present version, with which a model would retry without reading.
func checkVersion(want string, content []byte) error {
	if want == "" || strings.TrimPrefix(want, "version=") == versionOf(content) {
		return nil
	}
	return errors.New("its content is no longer that version; read_files gives the present text and version to base the edits on")
}
