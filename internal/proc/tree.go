// Package proc starts a command and keeps hold of every process that descends
// from it, also those that detach, so that all of them can be listed and ended.
package proc

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"
)

// markVariable carries a tree's mark in the environment of its processes.
const markVariable = "TIELINE_TREE"

// A Spec says what to start.
type Spec struct {
	Argv []string // Argv[0] is an absolute path
	Dir  string
	Env  []string // where a name repeats, the last one counts
	// Stdin gives the command a pipe to read. Without it, it reads the null device.
	Stdin bool
	// Output gets stdout and stderr, merged in order.
	Output io.Writer
}

// A Process is one member of a tree.
type Process struct {
	PID     int
	Command string
}

// A Tree is a command and its descendants.
type Tree struct {
	// Stdin is nil unless the Spec asked for it.
	Stdin *os.File
	// Mark identifies the tree's processes to [Sweep].
	Mark string

	cmd    *exec.Cmd
	output *pump
	group  *group
}

// Start starts a command, with no terminal. The caller must call Wait and then Close.
func Start(spec Spec) (*Tree, error) {
	t := &Tree{Mark: rand.Text()}
	t.cmd = &exec.Cmd{Path: spec.Argv[0], Args: spec.Argv, Dir: spec.Dir}
	t.cmd.Env = append(spec.Env[:len(spec.Env):len(spec.Env)], markVariable+"="+t.Mark)

	output, childOutput, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childOutput.Close()
	t.cmd.Stdout, t.cmd.Stderr = childOutput, childOutput
	if spec.Stdin {
		var childInput *os.File
		if childInput, t.Stdin, err = os.Pipe(); err == nil {
			defer childInput.Close()
			t.cmd.Stdin = childInput
		}
	}
	if err == nil {
		t.group, err = startGroup(t.cmd, t.Mark)
	}
	if err != nil {
		output.Close()
		t.Stdin.Close()
		return nil, err
	}
	t.output = startPump(output, spec.Output)
	return t, nil
}

// PID returns the id of the command's own process.
func (t *Tree) PID() int { return t.cmd.Process.Pid }

// Wait returns the exit code of the command's own process, once what that wrote
// has reached the output. Death by a signal is 128 plus its number, as in shells.
func (t *Tree) Wait() int {
	_ = t.cmd.Wait() // its error says no more than the state does
	t.output.catchUp(settleTime)
	return exitCode(t.cmd.ProcessState)
}

// Alive reports whether any process of the tree is left.
func (t *Tree) Alive() bool { return t.group.alive() }

// Processes lists what is left of the tree.
func (t *Tree) Processes() []Process {
	var list []Process
	for _, pid := range t.group.members() {
		list = append(list, Process{pid, commandLine(pid)})
	}
	return list
}

// Signal sends a signal, named as in "INT" or "SIGINT", to the command and the
// processes that it has not detached; or, when none of those is left, to all the rest.
func (t *Tree) Signal(name string) error { return t.group.signal(name) }

// WaitsForInput reports whether the tree is blocked on reading its empty stdin.
// If so, its prompt has reached the output. Only Linux can tell; elsewhere it is false.
func (t *Tree) WaitsForInput() bool {
	if t.Stdin == nil || !t.group.blockedOn(t.Stdin) {
		return false
	}
	t.output.catchUp(0)
	return true
}

// ErrSurvivors says that some processes outlived [Tree.Stop].
var ErrSurvivors = errors.New("some processes could not be ended: they belong to another user, or are stuck in the kernel")

// Stop asks every process to end, and kills those that have not after grace.
func (t *Tree) Stop(grace time.Duration) error { return stop(t.group, grace) }

func stop(g *group, grace time.Duration) error {
	const killTime = 3 * time.Second
	g.terminate()
	start := time.Now()
	for pause := time.Millisecond; g.alive(); pause = min(2*pause, 50*time.Millisecond) {
		switch waited := time.Since(start); {
		case waited > grace+killTime:
			return ErrSurvivors
		case waited > grace:
			g.kill()
		}
		time.Sleep(pause)
	}
	return nil
}

// Close takes the last of the output and releases the pipes.
func (t *Tree) Close() {
	t.output.close()
	t.Stdin.Close()
	t.group.close()
}
