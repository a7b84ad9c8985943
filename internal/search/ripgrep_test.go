package search

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tieline/tieline/internal/testenv"
	"github.com/tieline/tieline/internal/textfile"
	"github.com/tieline/tieline/internal/walk"
)

// goSource returns a folder of Go's source tree, which is at hand wherever tests run.
func goSource(t testing.TB, dir string) string {
	t.Helper()
	out, err := exec.Command(testenv.Need(t, "go"), "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(strings.TrimSpace(string(out)), "src", dir)
}

// searchTree returns the first n matches below dir. It heeds no ignore file,
// since Go's tree may lie in a folder that one covers.
func searchTree(t testing.TB, dir, pattern string, s Syntax, n int) []Match {
	t.Helper()
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	matches := compile(t, pattern, s).First(n, 0)
	summary, err := walk.Walk(t.Context(), root, walk.Options{IncludeIgnored: true}, func(e *walk.Entry) error {
		if !matches.Wants(e.Path) {
			return fs.SkipDir
		}
		if !e.Type.IsRegular() {
			return nil
		}
		f, err := e.Open()
		if err != nil {
			return err
		}
		defer f.Close()
		if err := matches.Scan(t.Context(), e.Path, f); !errors.Is(err, textfile.ErrBinary) {
			return err
		}
		return nil
	})
	if err != nil || summary.Unreadable > 0 {
		t.Fatal(err, summary.Problem)
	}
	return matches.Sorted()
}

func ripgrep(t testing.TB, dir, pattern string, s Syntax, flags ...string) string {
	t.Helper()
	args := append([]string{"--no-config", "--no-ignore", "--hidden", "--line-number", "--path-separator=/", "-e", pattern}, flags...)
	if s.Literal {
		args = append(args, "--fixed-strings")
	}
	if s.IgnoreCase {
		args = append(args, "--ignore-case")
	}
	cmd := exec.Command(testenv.Need(t, "rg"), append(args, ".")...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("rg %q: %v", args, err)
	}
	return string(out)
}

func TestSameLinesAsRipgrep(t *testing.T) {
	dir := goSource(t, "net/http")
	for pattern, s := range map[string]Syntax{
		"ResponseWriter":         {},
		"(w, r)":                 {Literal: true},
		"content-length":         {IgnoreCase: true},
		`func \w+Handler\(`:      {},
		`TODO|FIXME|Deprecated:`: {},
		`^type \w+ struct \{$`:   {},
		`err(or)?s?\.is\b`:       {IgnoreCase: true},
		`\b[A-Z]{4,}[a-z]{2}\b`:  {},
		`世界|é`:                   {},
	} {
		var want, got []string
		for line := range strings.Lines(ripgrep(t, dir, pattern, s, "--sort=path")) {
			fields := strings.SplitN(strings.TrimPrefix(line, "./"), ":", 3)
			want = append(want, fields[0]+":"+fields[1])
		}
		all := searchTree(t, dir, pattern, s, math.MaxInt32)
		for _, m := range all {
			got = append(got, fmt.Sprint(m.Path, ":", m.Number))
		}
		if !slices.Equal(want, got) {
			t.Errorf("%s (-rg +ours):\n%s", pattern, cmp.Diff(want, got))
		}
		if diff := cmp.Diff(all[:min(len(all), 20)], searchTree(t, dir, pattern, s, 20)); diff != "" {
			t.Errorf("%s: stopping early changed the first matches:\n%s", pattern, diff)
		}
	}
}

// BenchmarkGoTree finds every match in Go's source tree, by turns with ripgrep.
func BenchmarkGoTree(b *testing.B) {
	dir := goSource(b, "")
	for _, bc := range []struct {
		name, pattern string
		syntax        Syntax
	}{
		{"literal", "ErrUnexpectedEOF", Syntax{Literal: true}},
		{"common letters", "interested", Syntax{Literal: true}},
		{"ignore case", "deadline exceeded", Syntax{IgnoreCase: true}},
		{"ignore case with s and k", "stack trace", Syntax{IgnoreCase: true}},
		{"regex", `func \w+Handler\(`, Syntax{}},
		{"regex with many candidates", `func.*Error\(\)`, Syntax{}},
		{"alternatives", `TODO|FIXME|XXX`, Syntax{}},
		{"regex with a one-byte literal", `\w+\s*=\s*\d{12}`, Syntax{}},
		{"no literal", `[A-Z]{12}[a-z]{3}`, Syntax{}},
	} {
		b.Run(bc.name, func(b *testing.B) {
			ripgrep(b, dir, bc.pattern, bc.syntax) // fills the page cache
			var ours, theirs time.Duration
			for b.Loop() {
				start := time.Now()
				searchTree(b, dir, bc.pattern, bc.syntax, math.MaxInt32)
				middle := time.Now()
				ripgrep(b, dir, bc.pattern, bc.syntax)
				ours, theirs = ours+middle.Sub(start), theirs+time.Since(middle)
			}
			b.ReportMetric(float64(ours.Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(float64(ours)/float64(theirs), "×rg")
		})
	}
}
