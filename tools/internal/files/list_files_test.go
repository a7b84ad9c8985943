package files

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestListViews(t *testing.T) {
	r := newRig(t, tree{
		".gitignore": "out", ".git/HEAD": "1", "a.go": "abc", "out/big": strings.Repeat("x", 2048), "src/b.go": "12345", "src/d/e/c.md": "",
	})
	const ignored = "[1 path left out by ignore files; include_ignored=true includes them]"
	for _, tc := range []struct {
		args args
		want []string
	}{
		{args{}, []string{".gitignore", "a.go", "src/", ignored}},
		{args{"include_ignored": true}, []string{".gitignore", "a.go", "out/", "src/"}},
		{args{"path": "src", "depth": 2}, []string{"src/b.go", "src/d/", "src/d/e/"}},
		{args{"path": "a.go"}, []string{"a.go (3 B)"}},
		{args{"glob": "*.go"}, []string{"a.go", "src/b.go", ignored}},
		{args{"path": "src", "glob": "*.rs"}, []string{"nothing found in src"}},
		{args{"view": "tree"}, []string{".gitignore", "a.go", "src/", "  b.go", "  d/", "    e/", ignored}},
		{args{"view": "tree", "glob": "{b,c}.*"}, []string{"src/", "  b.go", "  d/", "    e/", "      c.md", ignored}},
		{args{"sort": "size", "limit": 2}, []string{"src/b.go (5 B)", ".gitignore (3 B)", "[2 more; list_files with offset=2 continues]", ignored}},
		{args{"min_size": 4, "max_size": 5, "include_ignored": true}, []string{"src/b.go (5 B)"}},
		{args{"view": "usage"}, []string{"./ (2 KiB, 6 files)", "out/ (2 KiB, 1 file)", "src/ (5 B, 2 files)", ".gitignore (3 B)", "a.go (3 B)", ".git/ (1 B, 1 file)"}},
		{args{"view": "usage", "path": "src", "depth": 2}, []string{"src/ (5 B, 2 files)", "src/b.go (5 B)", "src/d/ (0 B, 1 file)", "src/d/e/ (0 B, 1 file)"}},
		{args{"view": "hash", "path": "a.go"}, []string{"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  a.go"}},
		{args{"view": "hash", "path": "src/d"}, []string{"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855  src/d/e/c.md"}},
	} {
		r.expect("list_files", tc.args, tc.want...)
	}
}

func TestListByAge(t *testing.T) {
	r := newRig(t, tree{"d/new": "", "old": "", "older": ""})
	old := time.Date(2020, 6, 1, 12, 30, 0, 0, time.Local)
	r.must(os.Chtimes(r.Path("old"), old, old))
	r.must(os.Chtimes(r.Path("older"), old, old.AddDate(-1, 0, 0)))
	r.expect("list_files", args{"older_than": "7d", "sort": "modified"}, "old (2020-06-01 12:30)", "older (2019-06-01 12:30)")
	r.expect("list_files", args{"newer_than": "2020-01-01", "older_than": "2h"}, "old (2020-06-01 12:30)")
	if got := r.OK("list_files", args{"newer_than": "1w"}); !strings.HasPrefix(got, "d/new (") || strings.Contains(got, "old") {
		t.Errorf("got:\n%s", got)
	}
	r.Fails("list_files", args{"newer_than": "yesterday"}, "newer_than", "7d")
	r.Fails("list_files", args{"view": "tree", "sort": "size"}, "view=list")
}

func TestListPagesHoldEveryPathOnce(t *testing.T) {
	r := newRig(t, nil, smallReplies)
	var want []string
	for i := range 300 {
		want = append(want, fmt.Sprintf("%d/%03d.txt", i/50, i))
		r.WriteFile(want[i], "")
	}
	pages := r.follow("list_files", args{"glob": "*.txt"})
	if got := strings.Fields(strings.Join(pages, "\n")); !slices.Equal(got, want) || len(pages) < 3 {
		t.Errorf("%d pages hold %q", len(pages), got)
	}
}

func TestListedNamesWorkInCalls(t *testing.T) {
	r := newRig(t, tree{"~x": "tilde"})
	name := r.OK("list_files", nil)
	if got := r.OK("read_files", args{"paths": name}); !strings.HasSuffix(got, "tilde") {
		t.Errorf("reading %s gave %s", name, got)
	}
}
