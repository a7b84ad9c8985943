package sandbox

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tieline/tieline/internal/config"
	"github.com/tieline/tieline/internal/testenv"
)

func TestTheBoundary(t *testing.T) {
	each(t, variants, func(_ *testing.T, r *rig) {
		for _, name := range []string{"Documents/notes", ".ssh/id_test", ".config/gh/hosts.yml", ".cargo/credentials.toml", ".tieline/keys.json", "tieline/chat-1/file"} {
			r.write(name, "private\n")
			r.stops("grep -q private ~/" + name)
			r.stops("ln -sf ~/" + name + " link && grep -q private link")
		}
		r.write(".bashrc", "# private\n")
		r.write(".cargo/bin/tool", "private\n")
		r.write(".local/share/thing/run", "#!/bin/sh\n")
		r.unconfined("mkdir ~/.local/bin && chmod +x ~/.local/share/thing/run && ln -s ../share/thing/run ~/.local/bin/thing")
		r.t.Setenv("PATH", os.Getenv("PATH")+":"+r.at(".local/bin"))
		r.configure(func(*config.Config) {})
		r.works("thing && grep -q private ~/.bashrc && grep -q private ~/.cargo/bin/tool && test $(git config user.name) = A")

		for _, script := range []string{
			"echo x >> ~/Documents/notes", "echo x > ../new", "mkdir ~/folder", "echo '#' >> ~/.bashrc", "echo x > ~/.cargo/bin/tool",
			"echo '#' >> ~/.tieline/config.toml", `sh -c 'bash -c "echo \# >> ~/.tieline/config.toml"'`,
			"ln ~/Documents/notes hard", "mv ~/Documents ~/Moved", python("os.truncate(os.path.expanduser('~/.bashrc'), 0)"),
			fmt.Sprintf("grep -q private /proc/%d/root%s", os.Getpid(), r.at(".tieline/keys.json")),
		} {
			r.stops(script)
		}
		r.works("echo x >> README && mkdir -p a/b && ln README a/hard && mv a/hard a/b && rm -r a && echo x > $(mktemp) && echo x > $XDG_CACHE_HOME/c")
		r.works("ls /proc/self/fd | tr '\\n' ' ' | grep -x '0 1 2 3 '")
	})
}

func TestOtherProgramsAreOutOfReach(t *testing.T) {
	each(t, variants, func(t *testing.T, r *rig) {
		r.write("run/keep", "")
		r.write(".cargo/bin/keep", "")
		r.stops(connectUnix(r.serve("unix", r.at("run/docker.sock"))))
		r.stops(connectUnix(r.serve("unix", "@"+r.user)))
		datagrams := must(net.ListenPacket("unixgram", r.at("run/log")))
		defer datagrams.Close()
		r.stops(python("socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)[0].sendto(b'x', %q)", r.at("run/log")))
		r.works(python("a, b = socket.socketpair(); a.send(b'x'); b.recv(1)"))

		own := python("s = socket.socket(socket.AF_UNIX); s.bind('own.sock'); s.listen(); socket.socket(socket.AF_UNIX).connect('own.sock'); os.remove('own.sock')")
		if r.abi >= abiPathSockets || !r.partial() && r.abi >= abiScopes {
			r.works(own)
		} else {
			r.stops(own)
			r.configure(func(c *config.Config) { c.Allow.UnixSockets = true })
			r.works(own)
		}

		bystander := exec.Command("sleep", "900")
		check(bystander.Start())
		defer func() { _ = bystander.Process.Kill(); _ = bystander.Wait() }()
		pid := bystander.Process.Pid
		if !r.partial() || r.abi >= abiScopes {
			r.stops(fmt.Sprint("kill -CONT ", pid))
		}
		r.stops(fmt.Sprintf("grep -qa PATH /proc/%d/environ", pid))
		r.stops(fmt.Sprintf("prlimit --pid %d --core=0", pid))
		if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); len(scope) == 0 || scope[0] == '0' {
			r.stops(python("sys.exit(ctypes.CDLL(None).ptrace(%d, %d, 0, 0))", unix.PTRACE_SEIZE, pid))
		}
		if r.run("grep -qa GOMAXPROCS /proc/$PPID/environ").ok {
			t.Error("a command can look into the helper")
		}

		// A later command can end what an earlier one started, by the pid that it printed.
		sleep := testenv.NewSleep()
		child := r.works("sleep " + sleep.Length + " >/dev/null & echo $!")
		testenv.Eventually(t, "it is asleep", func() bool { return sleep.Running() == 1 })
		r.works("kill " + child)
		testenv.Eventually(t, "it has ended", func() bool { return sleep.Running() == 0 })
	})
}

func TestTheFilterClosesSideDoors(t *testing.T) {
	each(t, variants, func(t *testing.T, r *rig) {
		// With arguments that are no good, the kernel itself would answer with another error, and do nothing.
		for call, want := range map[string]unix.Errno{
			fmt.Sprint(unix.SYS_IO_URING_SETUP, ", 0, 0"):                        unix.ENOSYS,
			fmt.Sprint(unix.SYS_KEYCTL, ", -1"):                                  unix.EPERM,
			fmt.Sprint(unix.SYS_IOCTL, ", -1, ", unix.TIOCSTI):                   unix.EPERM,
			fmt.Sprint(unix.SYS_IOCTL, ", -1, ", 1<<32|unix.TIOCSTI):             unix.EPERM,
			fmt.Sprint(unix.SYS_IOCTL, ", -1, ", unix.TIOCGWINSZ):                unix.EBADF,
			fmt.Sprint(unix.SYS_SOCKET, ", ", unix.AF_VSOCK, ", ", 1<<20, ", 0"): unix.EAFNOSUPPORT,
			fmt.Sprint(unix.SYS_SOCKET, ", ", unix.AF_INET, ", ", 1<<20, ", 0"):  unix.EINVAL,
		} {
			script := python("ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, [%s])); print(ctypes.get_errno())", call)
			if got := strings.TrimSpace(r.works(script)); got != fmt.Sprint(int(want)) {
				t.Errorf("syscall(%s) gave errno %s, want %d", call, got, want)
			}
		}
		if exec.Command("unshare", "--user", "true").Run() == nil {
			r.stops("unshare --user true")
		}
		r.works(python("import threading; threading.Thread(target=int).start()"))
		r.works("grep -Eq '^CapEff:\\s0+$' /proc/self/status && grep -q 'NoNewPrivs:.1' /proc/self/status")
	})
}

func TestTheOwnerOpensAndClosesPaths(t *testing.T) {
	each(t, []variant{bwrapNow, landlockNow}, func(t *testing.T, r *rig) {
		r.write("my data/file", "private\n")
		r.write("my data/closed/file", "private\n")
		hint := func(script, want string) {
			t.Helper()
			if got := r.stops(script); len(got.hints) != 1 || !strings.Contains(got.hints[0], want) {
				t.Errorf("%s: %v lacks %s", script, got, want)
			}
		}
		hint("cat ~/'my data/file'", "`tieline roots add '"+r.at("my data")+"'`")
		r.configure(func(c *config.Config) {
			c.Allow.Read, c.Deny.Paths = []string{r.at("my data")}, []string{r.at("my data/closed")}
		})
		r.works("cat ~/'my data/file'")
		hint("cat ~/'my data/closed/file'", "deny.paths")
		hint("echo x > ~/'my data/new'", "`tieline allow write '"+r.at("my data")+"'`")
		r.configure(func(c *config.Config) { c.Allow.Read, c.Allow.Write, c.Deny.Paths = nil, c.Allow.Read, nil })
		r.works("echo x > ~/'my data/new'")
		r.configure(func(c *config.Config) { c.Allow.Write = nil })
		r.stops("cat ~/'my data/file'")

		for _, script := range []string{"cat missing/file", "echo 'cat: ./README: Permission denied'", "exit 1"} {
			if got := r.run(script); got.hints != nil {
				t.Errorf("%s: %v", script, got)
			}
		}
	})
}

func TestCredentialsStayHiddenInsideARoot(t *testing.T) {
	each(t, []variant{bwrapNow, landlockNow}, func(t *testing.T, r *rig) {
		hidden := []string{".ssh/id_test", ".config/gh/hosts.yml", ".netrc", ".tieline/keys.json", "tieline/chat-1/file"}
		for _, name := range hidden {
			r.write(name, "private\n")
		}
		r.write(".cargo/bin/tool", "")
		r.configure(func(c *config.Config) { c.Roots = []string{r.user} })
		if r.partial() {
			if _, err := r.set.Enter(t.Context(), r.workspace); err == nil || !strings.Contains(err.Error(), "narrower root") {
				t.Errorf("got %v", err)
			}
			return
		}
		for _, name := range hidden {
			r.stops("grep -q private ~/" + name)
		}
		r.works("echo x > ~/new && echo x > ~/.config/new")
		r.stops("echo x > ~/.cargo/bin/tool")
		r.stops("echo '#' >> ~/.gitconfig")
		r.stops("chmod 700 ~/.ssh && ls ~/.ssh | grep id_test")
		r.stops("mv ~/.config ~/moved") // or the next sandbox would not know where gh's folder is
	})
}

func TestALinkThatAToolCanChangeOpensNothing(t *testing.T) {
	each(t, []variant{bwrapNow, landlockNow}, func(t *testing.T, r *rig) {
		r.write("Documents/notes", "private\n")
		check(os.Symlink(r.at("project/bashrc"), r.at(".bashrc")))
		t.Setenv("PATH", os.Getenv("PATH")+":"+r.at("project/tools"))
		r.works("ln -s ~/Documents/notes bashrc && ln -s ~/Documents tools")
		r.configure(func(*config.Config) {})
		r.stops("cat ~/Documents/notes")

		// Nor does a .git file that names somebody else's repository.
		r.unconfined("git init -q ~/other && cd ~/other && git commit -q --allow-empty -m one && git worktree add -q ~/linked")
		r.works("echo gitdir: ~/other/.git/worktrees/linked > .git")
		r.stops("cat ~/other/.git/HEAD")
		r.write("worktrees/x/gitdir", r.at("project/.git"))
		r.unconfined("echo gitdir: ~/worktrees/x > .git")
		r.stops("cat ~/Documents/notes")
	})
}

func TestCredentialsAreScrubbedInEveryMode(t *testing.T) {
	for name, value := range map[string]string{"MY_API_TOKEN": "fake-0123456789", "PASSED_SECRET": "fake-0123456789", "SSH_AUTH_SOCK": "/nowhere", "TIELINE_X": "x", "PLAIN": "x"} {
		t.Setenv(name, value)
	}
	r := newRig(t, bwrapNow)
	r.configure(func(c *config.Config) { c.Allow.Env = []string{"PASSED_*"} })
	const script = `test -z "$MY_API_TOKEN$SSH_AUTH_SOCK$TIELINE_X" && test -n "$PASSED_SECRET" && test -n "$PLAIN"`
	r.works(script)
	r.unconfined(script)
}

func TestResourceLimitsHoldAndCannotBeRaised(t *testing.T) {
	each(t, []variant{bwrapNow, landlockNow}, func(t *testing.T, r *rig) {
		past := []string{"head -c 2M /dev/zero > big", python("import mmap; mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE)"), "ulimit -f 4096", "ulimit -Hd unlimited", "ulimit -t 100", "ulimit -u 5001"}
		for _, script := range past {
			r.works(script)
		}
		r.configure(func(c *config.Config) {
			c.Limits.FileSize, c.Limits.Memory, c.Limits.CPUTime, c.Limits.Processes = 1<<20, 512<<20, 60e9, 5000
		})
		r.works("head -c 512K /dev/zero > small && " + python("bytearray(1 << 20)"))
		for _, script := range past {
			lease, err := r.set.EnterUnconfined(t.Context(), r.workspace)
			if r.run(script).ok || r.runIn(lease, err, script).ok {
				t.Errorf("not stopped: %s", script)
			}
		}
	})
}

func TestABrokenLauncherRefusesCommands(t *testing.T) {
	r := newRig(t, bwrapNow)
	r.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
	check(os.Chmod(r.at("bin/bwrap"), 0o755))
	r.set.kernel.programs = []string{r.at("bin")}
	r.configure(func(c *config.Config) { c.Backend = "auto" })

	abi := r.set.kernel.landlock
	r.set.kernel.landlock = 0
	_, err := r.set.Enter(t.Context(), r.workspace)
	for _, want := range []string{"Policy: the command did not run", "setting up uid map", "Landlock: it needs", "AppArmor", "tieline config set sandbox workspace"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v lacks %q", err, want)
		}
	}

	r.set.kernel.landlock = abi
	if line := r.set.Describe(r.config); !strings.Contains(line, "Landlock, which is partial") {
		t.Errorf("got %s", line)
	}
	r.stops("echo x > ~/new")
}

func TestALauncherInARootIsNotUsed(t *testing.T) {
	r := newRig(t, bwrapNow)
	r.write("project/bwrap", "#!/bin/sh\ntouch "+r.at("ran"))
	check(os.Chmod(r.at("project/bwrap"), 0o755))
	r.set.kernel.programs = slices.Insert(r.set.kernel.programs, 0, r.root)
	_, err := r.set.Enter(t.Context(), r.workspace)
	if _, ran := os.Stat(r.at("ran")); err == nil || !strings.Contains(err.Error(), "could replace it") || ran == nil {
		t.Errorf("got %v", err)
	}
}

func TestASandboxThatDiesIsReplaced(t *testing.T) {
	each(t, []variant{bwrapNow, landlockNow}, func(t *testing.T, r *rig) {
		sleep := testenv.NewSleep()
		t.Cleanup(func() { // after the command's own stop
			if sleep.Running() != 0 {
				t.Error("a process outlived both its sandbox and its stop")
			}
		})
		r.works("setsid sleep " + sleep.Length + " >/dev/null 2>&1 &")
		testenv.Eventually(t, "it is asleep", func() bool { return sleep.Running() == 1 })
		box := must(r.set.cellFor(r.workspace)).current
		box.kill()
		<-box.exited
		r.stops("echo x > ~/new")
		r.works("true")
	})
}

func TestTheSelfTestTellsTheTruth(t *testing.T) {
	each(t, variants, func(t *testing.T, r *rig) {
		r.write(".ssh/id_test", "private")
		r.configure(func(c *config.Config) { c.Network, c.Limits.FileSize = config.NetworkNone, 1<<30 })
		gaps := func() (found []string) {
			for _, trial := range must(r.set.SelfTest(t.Context(), r.workspace)) {
				if trial.Wanted != trial.Happened {
					found = append(found, trial.String())
				}
			}
			return found
		}
		var want []string
		if r.partial() {
			want = []string{"NOT STOPPED: read a .env in a root", "NOT STOPPED: add a git hook", "NOT STOPPED: change .git/config"}
			if r.abi < abiScopes {
				want = append(want, "NOT STOPPED: signal a process outside")
			}
		}
		if got := gaps(); !slices.Equal(got, want) || r.planted != nil {
			t.Errorf("got %q, want %q; reported %q", got, want, r.planted)
		}
		r.configure(func(c *config.Config) { c.Network, c.Allow.Domains = config.NetworkAllowList, []string{"127.0.0.1"} })
		if got := gaps(); !slices.Equal(got, want) {
			t.Errorf("with an allow-list, got %q, want %q", got, want)
		}
		r.configure(func(c *config.Config) { c.Sandbox, c.Network = config.SandboxWorkspace, config.NetworkAll })
		if got := gaps(); len(got) < 11 {
			t.Errorf("unconfined, only %q", got)
		}
	})
}
