package document

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

// compoundMagic starts the container of Office 97-2003 files, and of newer ones that are encrypted.
const compoundMagic = "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"

var errEncrypted = errors.New("it is encrypted; a copy saved without the password can be read")

// refuseCompound says what a compound file is, by the names at the start of its directory.
func refuseCompound(r io.ReaderAt, head []byte) error {
	const entrySize = 128
	if len(head) < 52 {
		return ErrNotDocument
	}
	sectorShift, sector := min(head[30], 12), binary.LittleEndian.Uint32(head[48:])
	directory := make([]byte, 128*entrySize)
	n, _ := r.ReadAt(directory, (int64(sector)+1)<<sectorShift) // what cannot be read names nothing
	old := func(program, extension string) error {
		return fmt.Errorf("it is in the old format of %s 97-2003 (.%s), which cannot be read; a copy saved as .%[2]sx can", program, extension)
	}
	for ; n >= entrySize; directory, n = directory[entrySize:], n-entrySize {
		name, _, _ := bytes.Cut(directory[:64], []byte{0, 0})
		switch strings.ReplaceAll(string(name), "\x00", "") {
		case "EncryptionInfo", "EncryptedPackage":
			return errEncrypted
		case "WordDocument":
			return old("Word", "doc")
		case "Workbook", "Book":
			return old("Excel", "xls")
		case "PowerPoint Document", "Current User":
			return old("PowerPoint", "ppt")
		}
	}
	return ErrNotDocument
}
