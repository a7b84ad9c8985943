package files

import (
	"os"
	"strings"
	"testing"

	"github.com/tieline/tieline/internal/textfile"
)

func TestWriteCreatesButDoesNotReplaceUnasked(t *testing.T) {
	r := newRig(t, nil)
	r.expect("write_file", args{"path": "a/b/f", "content": "one\r\n${vars.x}\n"}, "created a/b/f (2 lines)")
	r.Fails("write_file", args{"path": "a/b/f", "content": "two"}, "already exists", "mode=overwrite")
	r.Fails("write_file", args{"path": "a/b/f", "mode": "overwrite"}, "needs content")
	r.expectFile("a/b/f", "one\r\n${vars.x}\n")

	r.expect("write_file", args{"path": "empty"}, "created empty (0 lines)")
	r.expect("write_file", args{"path": "log", "content": "x\n", "mode": "append"}, "created log (1 line)")
	r.Fails("write_file", args{"path": "a", "content": "x", "mode": "overwrite"}, "is a folder")
	r.Fails("write_file", args{"path": "new/", "content": "x"}, "names a folder")
	r.Fails("write_file", args{"path": "bin", "content": "not base64!", "base64": true}, "illegal base64")
}

func TestWriteKeepsTheFormat(t *testing.T) {
	for _, tc := range []struct {
		before       string
		args         args
		after, reply string
	}{
		{"a\n", args{"mode": "overwrite", "content": "b"}, "b", "overwrote f (1 line)"},
		{"\uFEFFa\r\n", args{"mode": "overwrite", "content": "b\nc\n"}, "\uFEFFb\r\nc\r\n", "overwrote f (2 lines, kept BOM, CRLF)"},
		{"\uFEFFa\r\n", args{"mode": "prepend", "content": "b\n"}, "\uFEFFb\r\na\r\n", "prepended to f (1 line, kept BOM, CRLF)"},
		{"\xFE\xFF\x00\n", args{"mode": "append", "content": "é"}, "\xFE\xFF\x00\n\x00\xE9", "appended to f (1 line, kept UTF-16BE, BOM)"},
		{"\xE9\n", args{"mode": "append", "content": "ü"}, "\xE9\n\xFC", "appended to f (1 line, kept Windows-1252)"},
		{"a", args{"mode": "append", "content": "b"}, "ab", "appended to f (1 line, joined to its last line, which had no newline)"},
		{"\x00", args{"mode": "overwrite", "content": "é"}, "é", "overwrote f (1 line)"},
		{"\uFEFFa\r\n", args{"mode": "overwrite", "content": "AP8K\n-w", "base64": true}, "\x00\xFF\n\xFB", "overwrote f (4 B)"},
	} {
		r := newRig(t, tree{"f": tc.before})
		tc.args["path"] = "f"
		r.expect("write_file", tc.args, tc.reply)
		r.expectFile("f", tc.after)
	}
}

func TestTextThatTheEncodingCannotHoldIsRefused(t *testing.T) {
	r := newRig(t, tree{"f": "caf\xE9\n"})
	for _, mode := range []string{"overwrite", "append", "prepend"} {
		r.Fails("write_file", args{"path": "f", "mode": mode, "content": "日本"}, "Windows-1252", "U+65E5")
	}
	r.Fails("edit_file", args{"path": "f", "edits": args{"old_text": "caf", "new_text": "日本"}}, "Windows-1252", "U+65E5")
	r.expectFile("f", "caf\xE9\n")
}

func TestFileOverTheEditLimitCanStillBeReplaced(t *testing.T) {
	r := newRig(t, tree{"f": strings.Repeat("a\r\n", textfile.SniffLen)})
	r.must(os.Truncate(r.Path("f"), textfile.MaxSize+1))
	r.Fails("edit_file", args{"path": "f", "edits": args{"start_line": 1, "new_text": "b"}}, "over the limit of 64 MiB")
	r.OK("write_file", args{"path": "f", "mode": "overwrite", "content": "b\n"})
	r.expectFile("f", "b\r\n")
}
