package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A portGuard is a workspace's own loopback where there is no namespace to give it one.
//
// Landlock refuses every TCP connect, and can tell ports apart but not hosts. So
// seccomp hands each connect to the guard, which makes it on the command's
// socket if it is to a loopback port that the workspace itself listens on. The
// guard acts only on its own copy of the address, and whatever it declines is left to Landlock.
type portGuard struct {
	mu        sync.Mutex
	listeners map[uint64]bool // the workspace's, by inode
}

func (k landlock) isolate() (loopback, error) {
	if k.landlock < abiTCP {
		return nil, errors.New("it needs Linux 6.7 or newer to limit the network")
	}
	return &portGuard{listeners: map[uint64]bool{}}, nil
}

func (g *portGuard) running() bool { return true }

// close follows the end of the sandboxes, which ends their supervisors.
func (g *portGuard) close() {}

func (g *portGuard) listen() (net.Listener, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	raw, err := listener.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { _ = g.register(int(fd), func() error { return nil }) }) // if that fails, the port is refused
	}
	return listener, err
}

func (g *portGuard) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	if !g.owns(to.Port()) {
		return nil, fmt.Errorf("dial %v in the sandbox: %w", to, unix.ECONNREFUSED)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

// register notes that a socket is the workspace's as it starts to listen, and forgets those that have stopped.
func (g *portGuard) register(fd int, listen func() error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	open := listeningPorts()
	maps.DeleteFunc(g.listeners, func(inode uint64, _ bool) bool { return open[inode] == 0 })
	var stat unix.Stat_t
	err := unix.Fstat(fd, &stat)
	if err == nil {
		g.listeners[stat.Ino], err = true, listen()
	}
	return err
}

// owns reports whether something listens on a port, and all that does is the workspace's.
func (g *portGuard) owns(port uint16) (owned bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for inode, listening := range listeningPorts() {
		if listening == port {
			if owned = g.listeners[inode]; !owned {
				break
			}
		}
	}
	return owned
}

// listeningPorts returns the machine's listening TCP sockets, by inode.
func listeningPorts() map[uint64]uint16 {
	const address, state, inode, listening = 1, 3, 9, "0A"
	ports := map[uint64]uint16{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		f, err := os.Open(table)
		if err != nil {
			continue
		}
		lines := bufio.NewScanner(f)
		for lines.Scan(); lines.Scan(); {
			row := strings.Fields(lines.Text())
			if len(row) <= inode || row[state] != listening {
				break // they come first
			}
			port, _ := strconv.ParseUint(row[address][len(row[address])-4:], 16, 16)
			id, _ := strconv.ParseUint(row[inode], 10, 64)
			ports[id] = uint16(port)
		}
		f.Close()
	}
	return ports
}

// notification and verdict are the kernel's seccomp_notif and seccomp_notif_resp.
type notification struct {
	id         uint64
	thread     uint32
	_          uint32
	call       int32
	_          uint32
	_          uint64
	fd, second uint64
	third      uint64
	_          [3]uint64
}

type verdict struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

func ioctl[T any](fd int, request uintptr, arg *T) bool {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(arg)))
	return errno == 0
}

// supervise answers a sandbox's notifications until its last process has gone.
func (g *portGuard) supervise(fd int) {
	go func() {
		var answering sync.WaitGroup
		defer unix.Close(fd)
		defer answering.Wait()
		for {
			ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			if _, err := unix.Poll(ready, -1); err == nil && ready[0].Revents&unix.POLLIN == 0 {
				return
			}
			if n := new(notification); ready[0].Revents != 0 && ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, n) {
				answering.Go(func() {
					v := verdict{id: n.id}
					switch err := g.perform(n, func() bool { return ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &n.id) }); {
					case errors.Is(err, errLeftToLandlock):
						v.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
					case err != nil:
						errno, _ := errors.AsType[unix.Errno](err)
						v.errno = -int32(cmp.Or(errno, unix.EPERM))
					}
					ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_SEND, &v)
				})
			}
		}
	}()
}

var errLeftToLandlock = errors.New("not a connection that the guard makes")

// perform does a command's listen or connect. stillWaiting proves that its pid has not passed to another process.
func (g *portGuard) perform(n *notification, stillWaiting func() bool) error {
	var to netip.AddrPort
	if n.call == unix.SYS_CONNECT {
		if to = readAddress(n); !to.IsValid() {
			return errLeftToLandlock
		}
		if ip := to.Addr().Unmap(); !ip.IsLoopback() && !ip.IsUnspecified() {
			return unix.ENETUNREACH
		}
		if !g.owns(to.Port()) {
			return unix.ECONNREFUSED
		}
	}
	socket, err := borrow(n)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	switch family, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN); {
	case err != nil || !stillWaiting():
		return unix.ENOTSOCK
	case n.call == unix.SYS_CONNECT:
		_, address := sockaddr(to)
		return connect(socket, address)
	case family != unix.AF_UNIX:
		// A server on 0.0.0.0 must not be a way in from other machines.
		if device, _ := unix.GetsockoptString(socket, unix.SOL_SOCKET, unix.SO_BINDTODEVICE); device != "lo" {
			if err := unix.BindToDevice(socket, "lo"); err != nil {
				return err
			}
		}
	}
	return g.register(socket, func() error { return unix.Listen(socket, int(int32(n.second))) })
}

// readAddress copies the address of a connect, if it is one of the internet's.
func readAddress(n *notification) netip.AddrPort {
	var raw [unix.SizeofSockaddrInet6]byte
	size := int(min(n.third, uint64(len(raw))))
	local := []unix.Iovec{{Base: &raw[0], Len: uint64(size)}}
	size, _ = unix.ProcessVMReadv(int(n.thread), local, []unix.RemoteIovec{{Base: uintptr(n.second), Len: size}}, 0)
	port := binary.BigEndian.Uint16(raw[2:])
	switch family := binary.NativeEndian.Uint16(raw[:]); {
	case family == unix.AF_INET && size >= unix.SizeofSockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port)
	case family == unix.AF_INET6 && size >= 24:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])), port)
	}
	return netip.AddrPort{}
}

// borrow returns a copy of the command's socket.
func borrow(n *notification) (int, error) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.thread))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	var pid int
	if _, err := fmt.Sscan(rest, &pid); err != nil {
		return 0, err
	}
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(process)
	return unix.PidfdGetfd(process, int(int32(n.fd)), 0)
}
