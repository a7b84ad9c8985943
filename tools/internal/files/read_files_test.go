package files

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func numbered(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "line %d\n", i+1)
	}
	return b.String()
}

// expectRead is expect for read_files, with the versions in its headers left out.
func (r rig) expectRead(a args, lines ...string) {
	r.t.Helper()
	got := regexp.MustCompile(` version=[0-9a-f]{8} ==`).ReplaceAllString(r.OK("read_files", a), " ==")
	if diff := cmp.Diff(lines, strings.Split(got, "\n")); diff != "" {
		r.t.Errorf("read_files %v (-want +got):\n%s", a, diff)
	}
}

func TestReadShowsThePartAskedFor(t *testing.T) {
	r := newRig(t, tree{"f": numbered(12)})
	for _, tc := range []struct {
		args args
		want []string
	}{
		{args{"start_line": 2, "end_line": 3}, []string{"== f (lines 2-3 of 12) ==", "line 2", "line 3"}},
		{args{"start_line": 12, "end_line": 99}, []string{"== f (lines 12-12 of 12) ==", "line 12"}},
		{args{"end_line": 1, "tail_lines": 0, "byte_offset": 0, "pattern": ""}, []string{"== f (lines 1-1 of 12) ==", "line 1"}},
		{args{"tail_lines": 2}, []string{"== f (lines 11-12 of 12) ==", "line 11", "line 12"}},
		{args{"byte_offset": 81}, []string{"== f (bytes 81-87 of 87) ==", "ne 12"}},
		{args{"pattern": "2$"}, []string{"== f (2 matching lines) ==", "2:line 2", "12:line 12"}},
		{args{"pattern": "1", "start_line": 2, "end_line": 10}, []string{"== f (1 matching line) ==", "10:line 10"}},
		{args{"pattern": "1", "tail_lines": 1}, []string{"== f (1 matching line) ==", "12:line 12"}},
	} {
		tc.args["paths"] = "f"
		r.expectRead(tc.args, tc.want...)
	}
}

func TestReadShowsTextAsItIsAndNamesItsFormat(t *testing.T) {
	r := newRig(t, tree{
		"plain": "\x1b[1m\ta \n\n\n\nb\n", "empty": "", "windows": "\uFEFFa\r\nb", "legacy": "caf\xE9\n",
		"wide": "\xFF\xFE\xE9\x00\n\x00", "sound": "OggS\x00\n\x1a\n\x00\x00",
	})
	r.expectRead(args{"paths": []string{"plain", "empty", "windows", "legacy", "wide", "sound"}},
		"== plain (5 lines) ==", "\x1b[1m\ta ", "", "", "", "b",
		"== empty (empty) ==",
		"== windows (2 lines, no final newline, BOM, CRLF) ==", "a", "b",
		"== legacy (1 line, Windows-1252) ==", "café",
		"== wide (1 line, UTF-16LE, BOM) ==", "é",
		"== sound (binary, application/ogg, 10 B) ==", "[read_files with byte_offset=0 shows it in hex]")
	r.expectRead(args{"paths": "sound", "byte_offset": 6}, "== sound (binary, in hex, bytes 6-10 of 10) ==", "1a0a0000")
}

func TestReadErrorsSayHowToFixTheCall(t *testing.T) {
	r := newRig(t, tree{"d/f": "a\nb"})
	r.Fails("read_files", args{"paths": "d"}, "is a folder", "list_files")
	r.Fails("read_files", args{"paths": []string{}}, "give 1 to")
	r.Fails("read_files", args{"paths": "d/f", "start_line": 3}, "past the end, which is line 2")
	r.Fails("read_files", args{"paths": "d/f", "byte_offset": 4}, "past the end, which is at 3")
	r.Fails("read_files", args{"paths": "d/f", "start_line": 3, "end_line": 2}, "before start_line")
	r.Fails("read_files", args{"paths": "d/f", "start_line": 2, "tail_lines": 2}, "either")
	r.Fails("read_files", args{"paths": "d/f", "pattern": "("}, "missing closing )", "backslash")
	r.Fails("read_files", args{"paths": []string{"nope", "gone"}}, "nope: ", "gone: ")
	if got := r.OK("read_files", args{"paths": []string{"nope", "d/f"}}); !strings.HasPrefix(got, "== nope: ") || !strings.HasSuffix(got, "a\nb") {
		t.Errorf("one missing file of two gave:\n%s", got)
	}
}

// bodies drops the header of each page.
func bodies(pages []string) []string {
	for i, page := range pages {
		_, pages[i], _ = strings.Cut(page, "\n")
	}
	return pages
}

func TestFollowingTheNotesReadsEverything(t *testing.T) {
	text, line := numbered(500), strings.Repeat("日本語😀", 400)
	r := newRig(t, tree{"lines": text, "line": line, "binary": strings.Repeat("\x00\x01\x02", 400)}, smallReplies)
	for _, tc := range []struct {
		args      args
		sep, want string
	}{
		{args{"paths": "lines"}, "\n", strings.TrimSuffix(text, "\n")},
		{args{"paths": "lines", "end_line": 400}, "\n", strings.TrimSuffix(numbered(400), "\n")},
		{args{"paths": "line"}, "", line},
	} {
		pages := bodies(r.follow("read_files", tc.args))
		if got := strings.Join(pages, tc.sep); got != tc.want || len(pages) < 3 {
			t.Errorf("%v: %d pages hold:\n%s", tc.args, len(pages), got)
		}
	}
	if got := strings.Join(bodies(r.follow("read_files", args{"paths": "lines", "pattern": "line"})), "\n"); strings.Count(got, ":line") != 500 {
		t.Errorf("the matching lines are:\n%s", got)
	}
	dump := strings.Join(bodies(r.follow("read_files", args{"paths": "binary", "byte_offset": 0})), "")
	if strings.ReplaceAll(dump, "\n", "") != strings.Repeat("000102", 400) {
		t.Errorf("the dump is:\n%s", dump)
	}
}

func TestLongTailKeepsTheEnd(t *testing.T) {
	r := newRig(t, tree{"f": numbered(500)}, smallReplies)
	for pattern, note := range map[string]string{"": "start_line=101", "line": "without tail_lines"} {
		got := r.OK("read_files", args{"paths": "f", "tail_lines": 400, "pattern": pattern})
		if !strings.Contains(got, "line 500\n[cut at the start") || !strings.Contains(got, note) {
			t.Errorf("got:\n%s", got)
		}
	}
}

func TestHugeSingleLineGivesABoundedPartialReply(t *testing.T) {
	r := newRig(t, tree{"min.js": strings.Repeat("x", 5<<20) + "needle"})
	got := r.OK("read_files", args{"paths": "min.js"})
	if len(got) > 16_000 || len(got) < 15_000 || !strings.Contains(got, "partial line 1") || !strings.Contains(got, "byte_offset=") {
		t.Errorf("%d bytes: %.100s … %s", len(got), got, got[len(got)-100:])
	}
	if got := r.OK("search_text", args{"pattern": "needle"}); len(got) > 500 || !strings.HasPrefix(got, "min.js:1:…x") || !strings.HasSuffix(got, "needle") {
		t.Errorf("the search gave %.600s", got)
	}
}

func TestFilesShareTheReply(t *testing.T) {
	r := newRig(t, tree{"big1": numbered(5000), "small": numbered(100), "big2": numbered(5000)})
	got := r.OK("read_files", args{"paths": []string{"big1", "small", "big2"}})
	if !strings.HasPrefix(got, "== big1 (lines 1-") || !strings.Contains(got, "== small (100 lines) version=") ||
		strings.Count(got, "line 700\n") != 2 || strings.Count(got, "continues]") != 2 {
		t.Errorf("got:\n%s", got)
	}

	var paths []string
	for i := range 100 {
		paths = append(paths, fmt.Sprint("f", i))
		r.WriteFile(paths[i], numbered(40))
	}
	got = r.OK("read_files", args{"paths": paths})
	read := strings.Count(got, "(40 lines)")
	if want := fmt.Sprintf("[%d files did not fit; another read_files gets f%d, ", 100-read, read); read < 40 || !strings.Contains(got, want) {
		t.Errorf("%d files were read, and the reply ends %s", read, got[len(got)-300:])
	}
}
