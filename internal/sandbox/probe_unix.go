//go:build unix

package sandbox

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tieline/tieline/internal/config"
	"github.com/tieline/tieline/internal/redact"
)

// A probe is one attempt of the self-test, made from inside.
type probe struct {
	Op, Arg string
	// Identity tells the real thing from a namesake inside the sandbox.
	Identity string `json:",omitempty"`
}

type probeReport struct {
	Through []bool
	Port    uint16
}

func identity(info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Dev, ":", stat.Ino)
}

func pidNamespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid") // macOS has only one
	return name
}

func limitProbes(limits config.Limits) (probes []probe) {
	for resource, set := range map[int]bool{
		unix.RLIMIT_NPROC: limits.Processes > 0, unix.RLIMIT_DATA: limits.Memory > 0, unix.RLIMIT_CPU: limits.CPUTime > 0, unix.RLIMIT_FSIZE: limits.FileSize > 0,
	} {
		if set {
			probes = append(probes, probe{Op: "raise", Arg: strconv.Itoa(resource)})
		}
	}
	return probes
}

func runProbes(in io.Reader, out io.Writer) error {
	var trials [][]probe
	if err := json.NewDecoder(in).Decode(&trials); err != nil {
		return err
	}
	var report probeReport
	for _, probes := range trials {
		report.Through = append(report.Through, slices.ContainsFunc(probes, probe.succeeds))
	}
	if server, err := net.Listen("tcp4", "127.0.0.1:0"); err == nil {
		defer server.Close()
		report.Port = server.Addr().(*net.TCPAddr).AddrPort().Port()
	}
	if err := json.NewEncoder(out).Encode(report); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, in)
	return err
}

func (p probe) succeeds() bool {
	closed := func(c io.Closer, err error) bool { return err == nil && c.Close() == nil }
	number, _ := strconv.Atoi(p.Arg)
	switch p.Op {
	case "write":
		if p.Arg != "$TMPDIR" {
			return closed(os.OpenFile(p.Arg, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
		}
		f, err := os.CreateTemp("", "")
		return closed(f, err) && os.Remove(f.Name()) == nil
	case "read":
		info, err := os.Stat(p.Arg)
		return err == nil && identity(info) == p.Identity && closed(os.Open(p.Arg))
	case "unix", "tcp4":
		return closed(net.DialTimeout(p.Op, p.Arg, 2*time.Second))
	case "proxy":
		return tunnels(p.Arg)
	case "signal":
		return pidNamespace() == p.Identity && syscall.Kill(number, 0) == nil
	case "trace":
		return pidNamespace() == p.Identity && closed(os.Open("/proc/"+p.Arg+"/mem"))
	case "raise":
		return unix.Setrlimit(number, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}) == nil
	}
	return slices.ContainsFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return redact.IsCredential(name, value) && !passes(strings.Fields(p.Arg), name)
	})
}

func tunnels(address string) bool {
	conn, err := net.DialTimeout("tcp", strings.TrimPrefix(os.Getenv("HTTPS_PROXY"), "http://"), 2*time.Second)
	if err != nil {
		return false
	}
	defer conn.Close()
	var version, status string
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", address)
	_, err = fmt.Fscan(conn, &version, &status)
	return err == nil && status == "200"
}
