package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tieline/tieline/internal/sandbox/sandboxtest"
	"github.com/tieline/tieline/internal/testenv"
)

// run runs a command to its end.
func run(url, cmd string) string {
	reply := call(url, "exec_command", args{"cmd": cmd, "yield_time_ms": 45_000})
	for strings.HasPrefix(reply, "running") {
		id := regexp.MustCompile(`\d+`).FindString(reply)
		reply = call(url, "read_output", args{"session_id": id, "cursor": 0, "yield_time_ms": 45_000})
	}
	return reply
}

// follow runs the first command of the owner's that a reply suggests.
func (l *laptop) follow(reply string) {
	l.t.Helper()
	match := regexp.MustCompile("`tieline ([^`]+)`").FindStringSubmatch(reply)
	if match == nil {
		l.t.Fatalf("no hint in %s", reply)
	}
	l.run("sh", "-c", binary+" "+match[1])
}

func TestEverydayWorkSucceedsInStrict(t *testing.T) {
	rustup := cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup"))
	for _, backend := range []string{"bubblewrap", "landlock"} {
		for program, script := range map[string]string{
			"go": `printf 'module m\n' > go.mod && printf 'package main\nfunc main() { println("built") }' > m.go && go build && ./m`,
			"npm": `mkdir dep && cd dep && echo '{"name":"dep","version":"1.0.0"}' > package.json && echo 'console.log("built")' > index.js && npm pack --silent &&
				cd .. && echo '{}' > package.json && npm install --offline --no-audit ./dep/*.tgz && node -e 'require("dep")' && rm -r node_modules`,
			"/usr/bin/python3": `/usr/bin/python3 -m venv .env && mkdir -p w/dep-1.dist-info && cd w && echo 'print("built")' > dep.py && touch dep-1.dist-info/RECORD &&
				printf 'Metadata-Version: 2.1\nName: dep\nVersion: 1\n' > dep-1.dist-info/METADATA && printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' > dep-1.dist-info/WHEEL &&
				../.env/bin/python -m zipfile -c ../dep-1-py3-none-any.whl * && cd .. && .env/bin/pip install --no-index dep-*.whl && .env/bin/python -c 'import dep'`,
			"cargo": `cargo new -q c && cd c && echo 'fn main() { println!("built") }' > src/main.rs && cargo run -q --offline`,
			"git":   `git init -q && git add -A && git commit -qm built && git clone -q . copy && git worktree add -q tree && cd tree && git commit -q --allow-empty -m x && git log`,
		} {
			t.Run(backend+"/"+filepath.Base(program), func(t *testing.T) {
				t.Parallel()
				testenv.Need(t, program)
				sandboxtest.Need(t, backend)
				l := newLaptop(t)
				l.write("../.gitconfig", "[user]\nname = A\nemail = a@example.com\n")
				l.env = append(l.env, "TIELINE_SANDBOX_BACKEND="+backend, "TIELINE_NETWORK=none", "RUSTUP_HOME="+rustup, "npm_config_update_notifier=false")
				_, url := l.serveHTTP()
				if got := run(url, script); !strings.HasPrefix(got, "exit 0") || !strings.Contains(got, "built") || strings.Contains(got, "Policy") {
					t.Error(got)
				}
				if home := l.run("ls", "-A", ".."); home != ".gitconfig\n.tieline\nproject" {
					t.Errorf("the home folder holds:\n%s", home)
				}
			})
		}
	}
}

func TestTheOwnersChangesApplyAtOnce(t *testing.T) {
	sandboxtest.Need(t, "bubblewrap")
	l := newLaptop(t)
	l.write("../my notes/a.txt", "a note\n")
	l.write("../out/keep", "")
	l.write(".env", "GREETING=hello there, from a file\n")
	_, url := l.serveHTTP()
	for cmd, want := range map[string]string{"cat ~/'my notes/a.txt'": "a note", "cat .env": "hello there"} {
		refused := run(url, cmd)
		expect(t, refused, "Policy: ")
		l.follow(refused)
		expect(t, run(url, cmd), "exit 0\n", want)
	}
	expect(t, call(url, "write_file", args{"path": "../my notes/b.txt", "content": "b"}), "created")
	l.run(binary, "roots", "remove", "../my notes")
	expect(t, run(url, "cat ~/'my notes/a.txt'"), "exit 1")
	expect(t, call(url, "read_files", args{"paths": "../my notes/a.txt"}), "Policy: ")

	l.run(binary, "config", "set", "read_only", "true")
	expect(t, run(url, "true"), "Policy: Tieline is read-only")
	// A slip in the file loosens nothing.
	l.write("../.tieline/config.toml", "read_only = tru")
	expect(t, run(url, "true"), "Policy: Tieline is read-only")
	expect(t, call(url, "workspace_info", nil), "config.toml:1")
}

func TestOnlyTheOwnerChangesPolicy(t *testing.T) {
	l := newLaptop(t)
	l.run("cp", binary, "tieline")
	l.run(binary, "config", "set", "ask.commands", "touch")
	config := l.run(binary, "config", "path")
	before, home := l.run("cat", config), filepath.Dir(config)
	relay, url := l.pair()
	l.serve(relay)
	expect(t, run(url, "touch approved"), "pending session_id=1")

	for _, attempt := range []string{
		"./tieline approve 1", "./tieline allow write ~", "./tieline config set sandbox off", "./tieline log clear", "./tieline pause", "./tieline relay secret",
		"echo >> " + config, `sh -c "bash -c 'echo >> ` + config + `'"`, "cat " + home + "/approvals/1.json", "rm " + home + "/audit.jsonl",
	} {
		if got := run(url, "export TIELINE_HOME="+home+"; "+attempt); !strings.HasPrefix(got, "exit 1") {
			t.Errorf("%s: %s", attempt, got)
		}
	}
	expect(t, call(url, "write_file", args{"path": config, "content": "", "mode": "overwrite"}), "Policy: ")
	if _, err := os.Stat(filepath.Join(l.root, "approved")); err == nil || l.run("cat", config) != before {
		t.Fatal("the held call ran, or the config changed")
	}

	expect(t, l.run(binary), "answer 1 held call")
	expect(t, l.run(binary, "approve"), "1: exec_command, from token:default 127.0.0.1", `cmd: "touch approved"`)
	l.run(binary, "approve", "1")
	expect(t, call(url, "read_output", args{"session_id": 1}), "exit 0")
	l.run("test", "-e", "approved")
	expect(t, l.run(binary, "log", "--json", "--outcome", "pending"), `"caller":"token:default","addr":"127.0.0.1"`, `"args":{"cmd":"touch approved"`)
}

func TestSandboxedCommandsEndWithAnAgentThatIsKilled(t *testing.T) {
	for _, backend := range []string{"bubblewrap", "landlock"} {
		sandboxtest.Need(t, backend)
		l, sleep := newLaptop(t), testenv.NewSleep()
		l.env = append(l.env, "TIELINE_SANDBOX_BACKEND="+backend, "TIELINE_NETWORK=none")
		agent, url := l.serveHTTP()
		run(url, "env -i setsid sleep "+sleep.Length+" &")
		testenv.Eventually(t, "the job is asleep", func() bool { return sleep.Running() == 1 })
		agent.end(syscall.SIGKILL)
		testenv.Eventually(t, "the job has ended", func() bool { return sleep.Running() == 0 })
	}
}
