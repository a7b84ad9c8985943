package document

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"syscall"
	"time"

	"github.com/tieline/tieline/internal/fspath"
)

// A crafted PDF can make the library exhaust the stack or the memory, from which
// Go cannot recover. So PDFs are read by this same program in a process of its own,
// started with readerFlag and the part, and with the file for its stdin.
const (
	readerFlag   = "--tieline-pdf"
	readerMemory = 512 << 20
	readerTime   = time.Minute // for one whose agent has died
)

type readerAnswer struct {
	Document
	Error string
}

// This runs before main, so that it also works in a program that embeds Tieline.
func init() {
	if len(os.Args) != 3 || os.Args[1] != readerFlag {
		return
	}
	debug.SetMaxStack(64 << 20)
	go exitWhenCostly()
	var answer readerAnswer
	var out output
	info, err := os.Stdin.Stat()
	if err == nil {
		answer.Summary, err = readPDF(context.Background(), os.Stdin, info.Size(), os.Args[2], &out)
	}
	if answer.Text = out.text; err != nil {
		answer.Error = err.Error()
	}
	_ = json.NewEncoder(os.Stdout).Encode(answer) // the agent takes no answer for a failure
	syscall.Exit(0)
}

func exitWhenCostly() {
	used := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	for start := time.Now(); time.Since(start) < readerTime; time.Sleep(10 * time.Millisecond) {
		if metrics.Read(used); used[0].Value.Uint64() > readerMemory {
			break
		}
	}
	syscall.Exit(1)
}

func readPDFApart(ctx context.Context, f *os.File, part string) (Document, error) {
	self, err := fspath.Self()
	if err != nil {
		return Document{}, err
	}
	if len(part) > 100 || strings.ContainsRune(part, 0) {
		return Document{}, errors.New("part must be a page or a range, such as 3-5")
	}
	cmd := exec.CommandContext(ctx, self, readerFlag, part)
	cmd.Stdin, cmd.Env = f, []string{}
	out, err := cmd.Output()
	if _, ended := errors.AsType[*exec.ExitError](err); ended {
		return Document{}, cmp.Or(ctx.Err(), damaged(errors.New("reading it takes more memory than any real PDF does")))
	}
	var answer readerAnswer
	if err == nil {
		err = json.Unmarshal(out, &answer)
	}
	if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer.Document, err
}
