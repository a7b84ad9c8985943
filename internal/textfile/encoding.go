package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// ErrBinary is the error of treating as text what is not.
var ErrBinary = errors.New("the file holds NUL bytes, so it is taken for binary")

// SniffLen is how much of a file decides whether it is text. It is git's figure.
const SniffLen = 8000

// An Encoding is a way of storing characters as bytes.
//
// UTF8 and Legacy decode alike: valid UTF-8 as it is, and any other byte as in
// Windows-1252. So any part of a file reads the same without a look at the
// rest, and the two differ only in how new text is written.
type Encoding uint8

// The encodings that are detected and kept.
const (
	UTF8 Encoding = iota
	Legacy
	UTF16LE
	UTF16BE
)

func (e Encoding) String() string {
	return [...]string{"UTF-8", "Windows-1252", "UTF-16LE", "UTF-16BE"}[e]
}

// Wide reports whether e is UTF-16, in which even ASCII needs decoding.
func (e Encoding) Wide() bool { return e == UTF16LE || e == UTF16BE }

// Sniff tells from the start of a file whether it is UTF-16, other text (given
// as UTF8) or binary, and how long its byte order mark is.
func Sniff(head []byte) (enc Encoding, bomLen int, err error) {
	head = head[:min(len(head), SniffLen)]
	switch {
	case bytes.HasPrefix(head, []byte("\xFF\xFE\x00\x00")): // UTF-32
		return 0, 0, ErrBinary
	case bytes.HasPrefix(head, []byte("\xFF\xFE")):
		return UTF16LE, 2, nil
	case bytes.HasPrefix(head, []byte("\xFE\xFF")):
		return UTF16BE, 2, nil
	case bytes.IndexByte(head, 0) < 0:
		return UTF8, len(head) - len(bytes.TrimPrefix(head, []byte(byteOrderMark))), nil
	case UTF16LE.mostlyASCII(head):
		return UTF16LE, 0, nil
	case UTF16BE.mostlyASCII(head):
		return UTF16BE, 0, nil
	}
	return 0, 0, ErrBinary
}

const byteOrderMark = "\uFEFF"

// mostlyASCII recognises UTF-16 that has no byte order mark.
func (e Encoding) mostlyASCII(head []byte) bool {
	ascii := 0
	for i := 0; i+1 < len(head); i += 2 {
		switch unit := e.unit(head[i:]); {
		case unit < ' ' && unit != '\t' && unit != '\n' && unit != '\r':
			return false
		case unit < utf8.RuneSelf:
			ascii++
		}
	}
	return len(head)%2 == 0 && ascii >= 2 && ascii > len(head)/4
}

// isLegacy tells a legacy file from UTF-8 with a few stray bytes, by majority.
func isLegacy(raw []byte) bool {
	if utf8.Valid(raw) {
		return false
	}
	stray := 0
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		if size > 1 {
			stray--
		} else if r == utf8.RuneError {
			stray++
		}
		raw = raw[size:]
	}
	return stray > 0
}

func (e Encoding) width() int {
	if e.Wide() {
		return 2
	}
	return 1
}

func (e Encoding) unit(raw []byte) rune {
	if e == UTF16BE {
		return rune(binary.BigEndian.Uint16(raw))
	}
	return rune(binary.LittleEndian.Uint16(raw))
}

// decodeRune returns the first character of raw, which is not empty.
func (e Encoding) decodeRune(raw []byte) (r rune, size int) {
	if !e.Wide() {
		if r, size = utf8.DecodeRune(raw); r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(raw[0])
		}
		return r, size
	}
	if len(raw) < 2 {
		return utf8.RuneError, 1
	}
	if r = e.unit(raw); !utf16.IsSurrogate(r) {
		return r, 2
	}
	if len(raw) >= 4 {
		if r = utf16.DecodeRune(r, e.unit(raw[2:])); r != utf8.RuneError {
			return r, 4
		}
	}
	return utf8.RuneError, 2
}

// next is decodeRune with CRLF read as one "\n".
func (e Encoding) next(raw []byte) (r rune, size int) {
	r, size = e.decodeRune(raw)
	if r == '\r' && size < len(raw) {
		if after, n := e.decodeRune(raw[size:]); after == '\n' {
			return '\n', size + n
		}
	}
	return r, size
}

// Decode returns raw as valid UTF-8. It returns raw itself if that is valid.
func (e Encoding) Decode(raw []byte) []byte {
	if !e.Wide() && utf8.Valid(raw) {
		return raw
	}
	text := make([]byte, 0, len(raw)/e.width())
	for len(raw) > 0 {
		r, size := e.decodeRune(raw)
		text, raw = utf8.AppendRune(text, r), raw[size:]
	}
	return text
}

// Narrow converts a stream of UTF-16 to UTF-8, and returns any other as it is.
func (e Encoding) Narrow(r io.Reader) io.Reader {
	switch e {
	case UTF16LE:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Reader(r)
	case UTF16BE:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder().Reader(r)
	}
	return r
}

// An EncodeError names a character that a file's encoding cannot hold.
type EncodeError struct {
	Char     rune
	Encoding Encoding
}

func (e *EncodeError) Error() string {
	return fmt.Sprintf("the file is in a single-byte encoding (read as %s), which cannot hold %q (%U); "+
		"use another character or an escape, or convert the file to UTF-8 first", e.Encoding, e.Char, e.Char)
}

// appendEncoded appends text to raw, encoded.
func (e Encoding) appendEncoded(raw []byte, text string) ([]byte, error) {
	switch e {
	case UTF8:
		return append(raw, text...), nil
	case Legacy:
		for _, r := range text {
			c, ok := charmap.Windows1252.EncodeRune(r)
			if !ok {
				return nil, &EncodeError{r, e}
			}
			raw = append(raw, c)
		}
		return raw, nil
	}
	var order binary.AppendByteOrder = binary.LittleEndian
	if e == UTF16BE {
		order = binary.BigEndian
	}
	for _, unit := range utf16.Encode([]rune(text)) {
		raw = order.AppendUint16(raw, unit)
	}
	return raw, nil
}
