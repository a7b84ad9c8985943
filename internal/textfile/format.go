package textfile

import (
	"bytes"
	"strings"
)

// An Ending is the set of line endings that a file uses.
type Ending uint8

// The zero Ending is that of a file without a line break.
const (
	LF Ending = 1 << iota
	CRLF
	Mixed = LF | CRLF
)

// A Format is what a file's text does not show about its bytes.
type Format struct {
	Encoding Encoding
	BOM      bool
	Ending   Ending
	// BareCR is set if the file has CR and no LF. That CR is not a line break,
	// as it is not to git or grep.
	BareCR bool
}

// String names what differs from UTF-8 with LF, and is empty if nothing does.
func (f Format) String() string {
	var traits []string
	if f.Encoding != UTF8 {
		traits = append(traits, f.Encoding.String())
	}
	if f.BOM {
		traits = append(traits, "BOM")
	}
	switch f.Ending {
	case CRLF:
		traits = append(traits, "CRLF")
	case Mixed:
		traits = append(traits, "mixed line endings")
	}
	if f.BareCR {
		traits = append(traits, "CR not counted as a line break")
	}
	return strings.Join(traits, ", ")
}

// Encode returns text as a file of this format stores it, after any byte order
// mark. Text with CRLF in it is taken to mean its line endings, and keeps them.
func (f Format) Encode(text string) ([]byte, error) {
	if f.Ending == CRLF && !strings.Contains(text, "\r\n") {
		text = toCRLF(text)
	}
	return f.Encoding.appendEncoded(nil, f.withoutBOM(text))
}

// withoutBOM keeps a file that has a byte order mark from getting a second.
func (f Format) withoutBOM(text string) string {
	if f.BOM {
		return strings.TrimPrefix(text, byteOrderMark)
	}
	return text
}

// detect returns the format of raw, where its text starts, and that text with
// its line endings as they are.
func detect(raw []byte) (f Format, start int, decoded []byte, err error) {
	if f.Encoding, start, err = Sniff(raw); err != nil {
		return f, 0, nil, err
	}
	f.BOM = start > 0
	if f.Encoding == UTF8 && !f.BOM && isLegacy(raw) {
		f.Encoding = Legacy
	}
	decoded = f.Encoding.Decode(raw[start:])
	crlf := bytes.Count(decoded, []byte("\r\n"))
	if crlf > 0 {
		f.Ending |= CRLF
	}
	if bytes.Count(decoded, []byte("\n")) > crlf {
		f.Ending |= LF
	}
	f.BareCR = f.Ending == 0 && bytes.IndexByte(decoded, '\r') >= 0
	return f, start, decoded, nil
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func toCRLF(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

// CountLines counts the lines of text, an unfinished last one included.
func CountLines(text string) int {
	n := strings.Count(text, "\n")
	if unfinished(text) {
		n++
	}
	return n
}

// unfinished reports whether the last line of text lacks a line break.
func unfinished(text string) bool { return text != "" && text[len(text)-1] != '\n' }
