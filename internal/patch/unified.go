package patch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	gitHeader = "diff --git "
	// signature ends the diff in a mail from git format-patch.
	signature = "-- "
	noBinary  = "binary patches are not supported; write_file with base64=true writes such a file"
)

func (p *parser) atDiff() bool {
	return hasAnyPrefix(p.peek(0), gitHeader, "diff --cc ") || p.atNames(0) || p.atBinary()
}

func (p *parser) atNames(n int) bool {
	return strings.HasPrefix(p.peek(n), "--- ") && strings.HasPrefix(p.peek(n+1), "+++ ")
}

func (p *parser) atBinary() bool {
	line := strings.TrimSpace(p.peek(0))
	return line == "GIT binary patch" || strings.HasPrefix(p.peek(0), "Binary files ") && strings.HasSuffix(line, " differ")
}

// diffs reads unified diffs, and skips the prose around them.
func (p *parser) diffs() ([]File, error) {
	isFence := func(line string) bool { return hasAnyPrefix(line, "```", "~~~") }
	fenced := slices.ContainsFunc(p.lines[:p.at], isFence)
	var files []File
	ended := false // what follows cannot be the rest of a hunk
	for !p.done() {
		switch line := p.peek(0); {
		case p.atDiff():
			f, err := p.diff()
			if err != nil {
				return nil, err
			}
			files, ended = append(files, f), false
			continue
		case line == signature || fenced && isFence(line):
			ended = true
		case line == beginPatch || isFileMarker(line):
			return nil, p.errorf("a patch cannot mix the two formats")
		case hasAnyPrefix(line, "@@") || !ended && hasAnyPrefix(line, "+", "-"):
			return nil, p.errorf("it is outside any hunk, as a line above it ended the last; " + lineRule)
		}
		p.at++
	}
	return files, nil
}

func (p *parser) diff() (File, error) {
	var f File
	header, isGit := p.take(gitHeader)
	if isGit {
		f.Path = gitName(header)
		if err := p.gitLines(&f); err != nil {
			return f, fmt.Errorf("%s: %w", cmp.Or(f.Path, header), err)
		}
	}
	switch {
	case p.atBinary():
		return f, p.errorf(noBinary)
	case p.atNames(0):
		if err := p.namesAndHunks(&f); err != nil {
			return f, err
		}
	case !isGit:
		return f, p.errorf("the combined diff of a merge is not supported; diff against one parent")
	case f.Path == "" || f.Op == Update && f.MoveTo == "" && f.Executable == nil:
		return f, p.errorf("expected the --- and +++ lines that name the file")
	}
	for _, h := range f.Hunks {
		if f.Op == Add && h.has(kept, removed) {
			return f, fmt.Errorf("%s is a new file, so each of its lines starts with +, an empty one too", f.Path)
		}
	}
	return f, nil
}

// gitLines reads what git puts between its header and the names.
func (p *parser) gitLines(f *File) error {
	for ; ; p.at++ {
		line := p.peek(0)
		mode := line[strings.LastIndexByte(line, ' ')+1:]
		switch {
		case hasAnyPrefix(line, "rename from "):
			f.Path = unquote(strings.TrimPrefix(line, "rename from "))
		case hasAnyPrefix(line, "rename to "):
			f.MoveTo = unquote(strings.TrimPrefix(line, "rename to "))
		case hasAnyPrefix(line, "copy from ", "copy to "):
			return p.errorf("copies are not supported; make the diff with -M and without -C")
		case !hasAnyPrefix(line, "index ", "old mode ", "new mode ", "new file mode ", "deleted file mode ", "similarity ", "dissimilarity "):
			return nil
		case mode == "120000":
			return p.errorf("patches of symlinks are not supported; a command such as ln -s makes one")
		case mode == "160000":
			return p.errorf("patches of submodules are not supported; git checks one out")
		case hasAnyPrefix(line, "new mode "):
			f.Executable = new(isExecutable(mode))
		case hasAnyPrefix(line, "new file "):
			if f.Op = Add; isExecutable(mode) {
				f.Executable = new(true)
			}
		case hasAnyPrefix(line, "deleted file "):
			f.Op = Delete
		}
	}
}

// isExecutable looks at the owner's digit of an octal mode, as git does.
func isExecutable(mode string) bool { return len(mode) >= 3 && mode[len(mode)-3]&1 == 1 }

func (p *parser) namesAndHunks(f *File) error {
	before, after := parseLabel(p.peek(0)[len("--- "):]), parseLabel(p.peek(1)[len("+++ "):])
	if f.Path == "" {
		var ok bool
		if f.Path, f.MoveTo, ok = pathsOf(before.name, after.name); !ok {
			return p.errorf("this line and the next have to name one file")
		}
	}
	p.at += 2
	for p.skipEmpty(); strings.HasPrefix(p.peek(0), "@@"); {
		h, err := p.hunk(p.hunkLength)
		if err != nil {
			return err
		}
		f.Hunks = append(f.Hunks, h)
	}
	switch only := len(f.Hunks) == 1; {
	case before.name == devNull || before.epoch && only && !f.Hunks[0].has(kept, removed):
		f.Op = Add
	case after.name == devNull || after.epoch && only && !f.Hunks[0].has(kept, added):
		f.Op = Delete
	case f.Hunks == nil && f.MoveTo == "" && f.Executable == nil:
		return p.errorf("expected a hunk, which starts with @@")
	}
	return nil
}

// hunkLength goes by the header's counts if they end where a hunk can end. Only
// they can tell changed lines that start with "-- " and "++ " from a file's names.
func (p *parser) hunkLength(claimed *numbers) (n int) {
	if claimed != nil {
		oldLeft, newLeft := claimed.oldCount, claimed.newCount
		for ; p.inHunk(n) && (oldLeft > 0 || newLeft > 0 || hasAnyPrefix(p.peek(n), `\`)); n++ {
			if !hasAnyPrefix(p.peek(n), "+", `\`) {
				oldLeft--
			}
			if !hasAnyPrefix(p.peek(n), "-", `\`) {
				newLeft--
			}
		}
		signed := p.peek(n) == signature && p.peek(n+1) != "" && !p.inHunk(n+1) && !hasAnyPrefix(p.peek(n+1), "@@", gitHeader)
		if oldLeft == 0 && newLeft == 0 && (!p.inHunk(n) || p.atNames(n) || signed) {
			return n
		}
	}
	for n = 0; p.inHunk(n); n++ {
		if p.atNames(n) && hasAnyPrefix(p.peek(n+2), "@@") {
			break
		}
	}
	return n
}
