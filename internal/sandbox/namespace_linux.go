package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tieline/tieline/internal/fdpass"
)

// A namespace is a network with nothing but loopback. A helper holds it open and makes sockets in it.
type namespace struct {
	*helper
	pid string
	mu  sync.Mutex
}

func (b bubblewrap) isolate() (loopback, error) {
	bwrap, err := b.program("bwrap", nil)
	if err != nil {
		return nil, err
	}
	info, infoWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer info.Close()
	var l launch
	defer l.close()
	l.add(bwrap, "--unshare-user", "--unshare-net", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--info-fd", l.pass(infoWriter), "--")
	if err := l.addHelper("sockets"); err != nil {
		return nil, err
	}
	h, err := l.start((*exec.Cmd).Start)
	if err != nil {
		return nil, err
	}
	var started struct {
		PID json.Number `json:"child-pid"`
	}
	if err := json.NewDecoder(info).Decode(&started); err != nil {
		h.close()
		return nil, err
	}
	return &namespace{helper: h, pid: started.PID.String()}, nil
}

func (n *namespace) socket(family byte) (*os.File, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, err := n.control.Write([]byte{family}); err != nil {
		return nil, err
	}
	files, err := fdpass.Receive(n.control)
	if len(files) != 1 {
		return nil, errors.Join(errors.New("cannot make a socket in the sandbox's network"), err)
	}
	return files[0], nil
}

func (n *namespace) listen() (net.Listener, error) {
	f, err := n.socket(unix.AF_INET)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := errors.Join(unix.Bind(int(f.Fd()), &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}), unix.Listen(int(f.Fd()), unix.SOMAXCONN)); err != nil {
		return nil, err
	}
	return net.FileListener(f)
}

func (n *namespace) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	family, address := sockaddr(to)
	f, err := n.socket(family)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	patience := time.Minute
	if deadline, ok := ctx.Deadline(); ok {
		patience = max(time.Until(deadline), time.Millisecond)
	}
	timeout := unix.NsecToTimeval(patience.Nanoseconds())
	err = unix.SetsockoptTimeval(int(f.Fd()), unix.SOL_SOCKET, unix.SO_SNDTIMEO, &timeout)
	if err == nil {
		err = connect(int(f.Fd()), address)
	}
	if err != nil {
		return nil, fmt.Errorf("dial %v in the sandbox: %w", to, err)
	}
	return net.FileConn(f)
}

func sockaddr(to netip.AddrPort) (family byte, _ unix.Sockaddr) {
	if to.Addr().Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Port: int(to.Port()), Addr: to.Addr().As4()}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Port: int(to.Port()), Addr: to.Addr().As16()}
}

func connect(fd int, to unix.Sockaddr) error {
	err := unix.Connect(fd, to)
	for errors.Is(err, unix.EINTR) {
		if err = unix.Connect(fd, to); errors.Is(err, unix.EISCONN) {
			return nil
		}
	}
	return err
}
