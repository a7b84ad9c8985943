package sandbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieline/tieline/internal/fspath"
	"github.com/tieline/tieline/internal/home"
	"github.com/tieline/tieline/internal/policy"
)

// userGit is what matters here of the user's own git config.
type userGit struct {
	configs            []string
	ignore, attributes string
}

func readUserGit(userHome string) userGit {
	dir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(userHome, ".config")), "git")
	g := userGit{
		configs: []string{filepath.Join(dir, "config"), filepath.Join(userHome, ".gitconfig")},
		ignore:  filepath.Join(dir, "ignore"), attributes: filepath.Join(dir, "attributes"),
	}
	// Only the files at the top are read: an included one may lie in a root, and name anything.
	for _, config := range g.configs {
		for line := range strings.Lines(string(readSmall(config))) {
			key, value, _ := strings.Cut(line, "=")
			path, _ := home.Expand(strings.Trim(value, " \t\r\n\""))
			if !filepath.IsAbs(path) {
				path = filepath.Join(filepath.Dir(config), path)
			}
			if info, err := os.Stat(path); err != nil || info.IsDir() {
				continue
			}
			switch strings.ToLower(strings.TrimSpace(key)) {
			case "path":
				g.configs = append(g.configs, path)
			case "excludesfile":
				g.ignore = path
			case "attributesfile":
				g.attributes = path
			}
		}
	}
	return g
}

func gitFiles(userHome string) []string {
	g := readUserGit(userHome)
	return append(g.configs, g.ignore, g.attributes)
}

// openWorktree lets git work in a root that is a linked worktree, whose repository lies elsewhere.
func (p *plan) openWorktree(root string, paths *policy.Paths) {
	pointer := func(file, prefix string) string {
		target, ok := strings.CutPrefix(strings.TrimSpace(string(readSmall(file))), prefix)
		if !ok || target == "" {
			return ""
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(file), target)
		}
		resolved, _, _ := fspath.Trace(target)
		return resolved
	}
	// A tool can write a .git file that names any repository. It cannot make one outside its reach point back.
	own := pointer(filepath.Join(root, ".git"), "gitdir: ")
	common := filepath.Dir(filepath.Dir(own))
	if own == "" || p.at(own).access >= write || paths.Hides(own) != policy.Open || filepath.Base(filepath.Dir(own)) != "worktrees" ||
		pointer(filepath.Join(own, "gitdir"), "") != filepath.Join(root, ".git") {
		return
	}
	p.add(common, read, policy.Protected)
	for _, dir := range []string{own, common + "/objects", common + "/refs", common + "/logs", common + "/reftable", common + "/lfs"} {
		p.add(dir, write, policy.Open)
	}
	for _, name := range []string{"gitdir", "commondir", "config.worktree"} {
		p.add(filepath.Join(own, name), read, policy.Protected)
	}
}

// standIns returns the names of the files in writable folders that commands see a stand-in for.
func (p *plan) standIns() []string {
	var names []string
	for _, r := range p.rules {
		if p.mounts && r.access == hidden && r.info.Mode().IsRegular() && p.at(filepath.Dir(r.path)).access >= write {
			names = append(names, filepath.Base(r.path))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// giveGitFiles keeps git from committing a stand-in. One that is not tracked is
// ignored, and one that is goes through a filter that gives back what the index has.
func (s scratch) giveGitFiles(p *plan) error {
	// The key that would sign is out of reach, and a commit must not fail for that.
	settings := []string{"commit.gpgsign=false", "tag.gpgsign=false"}
	defer func() { p.env = append(p.env, "GIT_CONFIG_PARAMETERS="+gitParameters(settings)) }()
	names := p.standIns()
	if len(names) == 0 {
		return nil
	}
	userHome, _ := os.UserHomeDir()
	user := readUserGit(userHome)
	for _, file := range []struct{ key, users, suffix string }{
		{"core.excludesfile", user.ignore, ""},
		{"core.attributesfile", user.attributes, " filter=tieline"},
	} {
		var content []byte
		if resolved, _, err := fspath.Trace(file.users); err == nil && p.at(resolved).access >= read {
			content = readSmall(resolved)
		}
		for _, name := range names {
			content = fmt.Appendf(content, "\n%s%s", anyCharacterFor(name), file.suffix)
		}
		name := fmt.Sprintf("git-%.8x", sha256.Sum256(content))
		if err := home.WriteFileFast(filepath.Join(s.given(), name), content); err != nil {
			return err
		}
		settings = append(settings, file.key+"="+filepath.Join(p.given, name))
	}
	settings = append(settings, "filter.tieline.required=true", "filter.tieline.smudge=cat",
		"filter.tieline.clean=if [ -w %f ]; then cat; else git cat-file blob :0:%f; fi")
	return nil
}

// anyCharacterFor makes a pattern of a name, with ? for what git would read as syntax.
func anyCharacterFor(name string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || strings.ContainsRune(`*[\#!"`, r) {
			return '?'
		}
		return r
	}, name)
}

// gitParameters returns settings in the form that `git -c` hands to its children.
func gitParameters(settings []string) string {
	var quoted []string
	for _, setting := range settings {
		quoted = append(quoted, "'"+strings.ReplaceAll(setting, "'", `'\''`)+"'")
	}
	return strings.Join(quoted, " ")
}
