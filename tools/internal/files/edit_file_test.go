package files

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func replace(old, text string) args { return args{"old_text": old, "new_text": text} }

func edit(path string, edits ...args) args { return args{"path": path, "edits": edits} }

func TestParallelEditsAllLand(t *testing.T) {
	r := newRig(t, tree{"f": numbered(32)})
	var calls sync.WaitGroup
	for i := range 32 {
		calls.Go(func() {
			if got := r.Call("edit_file", edit("f", replace(fmt.Sprintf("line %d\n", i+1), fmt.Sprintf("done %d\n", i+1)))); got.IsError {
				t.Error(got.Text)
			}
		})
	}
	calls.Wait()
	r.expectFile("f", strings.ReplaceAll(numbered(32), "line", "done"))
}

func TestEditChangesOnlyTheIntendedBytes(t *testing.T) {
	stray := numbered(39) + "caf\xE9\n"
	for name, tc := range map[string]struct {
		before string
		edit   args
		after  string
	}{
		"0xE9 on line 40": {stray, replace("line 2\n", "two\n"), strings.Replace(stray, "line 2\n", "two\n", 1)},
		"UTF-16":          {"\xFF\xFEa\x00\r\x00\n\x00b\x00", replace("b", "日\nc"), "\xFF\xFEa\x00\r\x00\n\x00\xE5\x65\r\x00\n\x00c\x00"},
		"LF into CRLF":    {"\uFEFFa\r\nb", replace("a\n", "a\nx\ny\n"), "\uFEFFa\r\nx\r\ny\r\nb"},
		"lines into CRLF": {"\uFEFFa\r\nb", args{"start_line": 3, "end_line": 2, "new_text": "x\ny\n"}, "\uFEFFa\r\nb\r\nx\r\ny"},
		"dollars":         {"pid=X", replace("X", "$$ $1 $& ${vars.x}"), "pid=$$ $1 $& ${vars.x}"},
		"all":             {"a a", args{"old_text": "a", "new_text": "", "replace_all": true, "start_line": 0, "end_line": 0}, " "},
		"one line":        {"a\nb\n", args{"start_line": 1, "new_text": "x"}, "x\nb\n"},
		"insert at top":   {"a\n", args{"start_line": 1, "end_line": 0, "new_text": "x"}, "x\na\n"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, tree{"f": tc.before})
			r.OK("edit_file", edit("f", tc.edit))
			r.expectFile("f", tc.after)
		})
	}
}

func TestRefusedEditsChangeNothing(t *testing.T) {
	const code = "if a {\n\tgo()\n}\nif b {\n\tgo()\n}\n"
	r := newRig(t, tree{"f": code, "bin": "a\x00"})
	r.Fails("edit_file", edit("f", replace("go()", "stop()")), "f is unchanged", "2 times, at lines 2, 5", "replace_all")
	r.Fails("edit_file", edit("f", replace("if b {\n    go()", "")), "only in whitespace, from line 4:\nif b {\n\tgo()")
	r.Fails("edit_file", edit("f", replace("if a", "if x"), replace("absent", "")), "edit 2: old_text was not found")
	r.Fails("edit_file", edit("f", args{"old_text": "if a"}), "new_text", "required")
	r.Fails("edit_file", edit("f", replace("", "x")), "needs old_text")
	r.Fails("edit_file", edit("f", args{"old_text": "if a", "new_text": "", "start_line": 1}), "one or the other")
	r.Fails("edit_file", args{"path": "f", "edits": []args{}}, "edits is empty")
	r.Fails("edit_file", edit("bin", replace("a", "b")), "binary")
	r.expectFile("f", code)
}

func TestEditSaysWhereTheChangesAreNow(t *testing.T) {
	r := newRig(t, tree{"f": numbered(9)})
	a := edit("f", replace("line 2\n", "a\nb\nc\n"), args{"start_line": 9, "new_text": ""})
	a["dry_run"] = true
	r.expect("edit_file", a, "dry run: would edit f (+3 -2 at lines 2, 11)",
		"@@ -1,4 +1,6 @@", " line 1", "-line 2", "+a", "+b", "+c", " line 3", " line 4",
		"@@ -7,3 +9,2 @@", " line 7", " line 8", "-line 9")
	r.expectFile("f", numbered(9))

	a["dry_run"] = false
	r.expect("edit_file", a, "edited f (+3 -2 at lines 2, 11)")
	r.expect("edit_file", edit("f", replace("b", "b")), "f is unchanged: the new text is the same as the old")
}

func TestLongPreviewIsCut(t *testing.T) {
	r := newRig(t, tree{"f": numbered(500)}, smallReplies)
	got := r.OK("edit_file", args{"path": "f", "dry_run": true, "edits": args{"old_text": "0\n", "new_text": "!\n", "replace_all": true}})
	if !strings.Contains(got, "+50 -50 at lines 10, 20,") || !strings.HasSuffix(got, "shows the rest]") {
		t.Errorf("got:\n%s", got)
	}
}
