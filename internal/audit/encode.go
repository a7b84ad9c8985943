package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/tieline/tieline/internal/reply"
)

// Limits, in bytes of JSON.
const (
	maxName   = 128
	maxDetail = 1000
	maxString = 2000 // in the arguments
	minString = 200  // what a string gets however late it comes: a path after a file's content
	maxNested = 3500 // past this much of the arguments, nested lists and objects are cut
	maxArgs   = 5000 // and past this, the arguments themselves
	maxDepth  = 16
)

// encode returns the line for an entry. Redaction comes before shortening,
// which could otherwise leave a part of a secret that is no longer recognised.
func encode(e Entry, redact func(string) string) ([]byte, error) {
	e.Version = version
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Time, e.DurationMS = e.Time.UTC(), math.Round(e.DurationMS*1000)/1000
	for _, name := range []*string{&e.Caller, &e.Addr, &e.Chat, &e.Tool, &e.Outcome} {
		*name = shorten(redact(*name), maxName)
	}
	e.Detail = shorten(redact(e.Detail), maxDetail)
	if len(e.Args) > 0 {
		c := copier{redact: redact}
		if json.Valid(e.Args) {
			c.in = json.NewDecoder(bytes.NewReader(e.Args))
			c.in.UseNumber()
			c.value(0)
		} else {
			c.text(string(e.Args), maxString)
		}
		e.Args = c.out.Bytes()
	}
	var line bytes.Buffer
	err := writeJSON(&line, e)
	return append(line.Bytes(), '\n'), err
}

// writeJSON leaves <, > and & as they are, so that commands can be read and searched for.
func writeJSON(b *bytes.Buffer, v any) error {
	enc := json.NewEncoder(b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return err
	}
	b.Truncate(b.Len() - len("\n"))
	return nil
}

// shorten cuts the middle out of s, so that as JSON it has at most limit bytes.
func shorten(s string, limit int) string {
	if len(s) <= limit && encodedLen(s) <= limit {
		return s
	}
	for keep := limit - 30; ; keep /= 2 {
		if keep >= len(s) {
			continue
		}
		head, tail := reply.Prefix(s, keep*3/4), reply.Suffix(s, keep/4)
		short := fmt.Sprintf("%s…[%d bytes]…%s", head, len(s)-len(head)-len(tail), tail)
		if encodedLen(short) <= limit {
			return short
		}
	}
}

// encodedLen returns the length of s as JSON, or a little more.
func encodedLen(s string) int {
	n := len(s)
	for _, r := range s {
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\t':
			n++
		case r < ' ' || r == '\ufffd' || r == '\u2028' || r == '\u2029':
			n += len(`\u0000`) - 1
		}
	}
	return n
}

// A copier copies JSON in its own order, redacted and shortened.
// The JSON is known to be valid, so reading it cannot fail.
type copier struct {
	in     *json.Decoder
	out    bytes.Buffer
	redact func(string) string
}

func (c *copier) value(depth int) {
	switch token, _ := c.in.Token(); token := token.(type) {
	case json.Delim:
		c.members(token, depth+1)
	case string:
		c.text(token, min(maxString, max(minString, maxNested-c.out.Len())))
	case json.Number:
		if s := token.String(); len(s) > maxName || c.redact(s) != s {
			c.text(s, maxName)
		} else {
			c.out.WriteString(s)
		}
	default:
		_ = writeJSON(&c.out, token)
	}
}

func (c *copier) text(s string, limit int) { _ = writeJSON(&c.out, shorten(c.redact(s), limit)) }

func (c *copier) members(open json.Delim, depth int) {
	limit, object := maxNested, open == '{'
	if depth == 1 {
		limit = maxArgs
	}
	c.out.WriteRune(rune(open))
	for n := 0; c.in.More(); n++ {
		if n > 0 {
			c.out.WriteByte(',')
		}
		if c.out.Len() > limit || depth > maxDepth {
			c.skipRest(object)
			break
		}
		if object {
			key, _ := c.in.Token()
			c.text(key.(string), maxName)
			c.out.WriteByte(':')
		}
		c.value(depth)
	}
	end, _ := c.in.Token()
	c.out.WriteRune(rune(end.(json.Delim)))
}

// skipRest stands one member in for all that are left of a list or an object.
func (c *copier) skipRest(object bool) {
	var skipped json.RawMessage
	n := 0
	for ; c.in.More(); n++ {
		if object {
			_, _ = c.in.Token()
		}
		_ = c.in.Decode(&skipped)
	}
	if object {
		c.out.WriteString(`"…":`)
	}
	fmt.Fprintf(&c.out, `"…[%d more]"`, n)
}
