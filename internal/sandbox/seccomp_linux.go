package sandbox

import (
	"encoding/binary"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

type filterOptions struct {
	// noUnixSockets is for a kernel that cannot otherwise keep commands from other programs' sockets.
	noUnixSockets bool
	// sharesProcesses is for a sandbox that sees the owner's other processes.
	sharesProcesses bool
	// supervised leaves only TCP, and hands every connect and listen to a [portGuard].
	supervised bool
}

// seccompFilter closes the ways round the other layers. It is not a list of all that is allowed.
func seccompFilter(o filterOptions) filter {
	const (
		x32         = 0x4000_0000 // marks the calls of a second ABI, with numbers of its own
		socketTypes = 0xf
	)
	arch := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	allow, refuse, absent := result(unix.SECCOMP_RET_ALLOW), fail(unix.EPERM), fail(unix.ENOSYS)

	f := slices.Concat(
		architecture.unless(absent, arch),
		call.hasBits(x32, absent),
		// io_uring does I/O that no filter sees. Programs fall back when it is absent.
		call.is(absent, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER),
		// The kernel's keyring holds credentials. The rest is surface that no build needs.
		call.is(refuse, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_USERFAULTFD, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_SETNS),
		// In a mount namespace of its own, a command could rename what a mount covers in ours. clone3's flags cannot be read.
		call.is(slices.Concat(argument(0).hasBits(unix.CLONE_NEWUSER, refuse), allow), unix.SYS_CLONE, unix.SYS_UNSHARE),
		call.is(absent, unix.SYS_CLONE3),
		call.is(slices.Concat(argument(1).is(refuse, unix.TIOCSTI, unix.TIOCLINUX), allow), unix.SYS_IOCTL),
	)

	internet, local := allow, allow
	if o.supervised {
		internet = slices.Concat(argument(2).unless(refuse, 0, unix.IPPROTO_TCP), argument(1).masked(socketTypes).unless(refuse, unix.SOCK_STREAM), allow)
		f = slices.Concat(f,
			call.is(result(unix.SECCOMP_RET_USER_NOTIF), unix.SYS_CONNECT, unix.SYS_LISTEN),
			// TCP Fast Open connects without connect.
			call.is(slices.Concat(argument(3).hasBits(unix.MSG_FASTOPEN, refuse), allow), unix.SYS_SENDTO, unix.SYS_SENDMMSG),
			call.is(slices.Concat(argument(2).hasBits(unix.MSG_FASTOPEN, refuse), allow), unix.SYS_SENDMSG))
	}
	if o.noUnixSockets {
		local = refuse
		// One end of a datagram pair can still send to any address.
		f = slices.Concat(f, call.is(slices.Concat(argument(1).masked(socketTypes).unless(refuse, unix.SOCK_STREAM, unix.SOCK_SEQPACKET), allow), unix.SYS_SOCKETPAIR))
	}
	if o.sharesProcesses {
		// A limit set on another process can end it. The one on locks is not enforced, and marks a tree.
		f = slices.Concat(f, call.is(slices.Concat(argument(0).is(allow, 0), argument(1).is(allow, unix.RLIMIT_LOCKS), refuse), unix.SYS_PRLIMIT64))
	}
	// Other families, such as vsock, are not held in by a network namespace.
	sockets := slices.Concat(
		argument(0).is(internet, unix.AF_INET, unix.AF_INET6),
		argument(0).is(local, unix.AF_UNIX),
		argument(0).is(slices.Concat(argument(2).is(allow, unix.NETLINK_ROUTE, unix.NETLINK_SOCK_DIAG), refuse), unix.AF_NETLINK),
		fail(unix.EAFNOSUPPORT))
	return slices.Concat(f, call.is(sockets, unix.SYS_SOCKET), allow)
}

// A filter is a classic BPF program. One that is given to a condition must end in a result.
type filter []unix.SockFilter

func result(action uint32) filter { return filter{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

func fail(errno unix.Errno) filter { return result(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// A field is 32 bits of a system call's description: its offset, and above that any bits to clear.
type field uint64

const (
	call         field = 0
	architecture field = 4
)

// argument is the low half, which is all that the kernel reads of an int.
func argument(n int) field { return field(16 + 8*n) }

func (x field) masked(keep uint32) field { return x | field(^keep)<<32 }

func (x field) load() filter {
	f := filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(x)}}
	if cleared := uint32(x >> 32); cleared != 0 {
		f = append(f, unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: ^cleared})
	}
	return f
}

// is runs then if the field has one of the values.
func (x field) is(then filter, values ...uint32) filter {
	f := x.load()
	for i, value := range values {
		f = append(f, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(len(values) - 1 - i)})
	}
	f[len(f)-1].Jf = uint8(len(then))
	return append(f, then...)
}

// unless runs then if the field has none of the values.
func (x field) unless(then filter, values ...uint32) filter {
	f := x.load()
	for i, value := range values {
		f = append(f, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(len(values) - 1 - i + len(then))})
	}
	return append(f, then...)
}

func (x field) hasBits(bits uint32, then filter) filter {
	return slices.Concat(x.load(), filter{{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: bits, Jf: uint8(len(then))}}, then)
}

func (f filter) bytes() []byte {
	data, _ := binary.Append(nil, binary.NativeEndian, f) // its fields have fixed sizes
	return data
}

// install puts this thread under the filter. With listen, it returns the descriptor on which notifications arrive.
func (f filter) install(listen bool) (int, error) {
	program, flags := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}, uintptr(0)
	if listen {
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, os.NewSyscallError("seccomp", errno)
	}
	return int(fd), nil
}
