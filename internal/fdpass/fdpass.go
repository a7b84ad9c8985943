//go:build unix

// Package fdpass hands open files to another process over a Unix socket.
package fdpass

import (
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
)

// Pair returns the two ends of a new socket: one to keep, and one to give away.
func Pair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock() // macOS cannot make them close-on-exec in the same step
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	far := os.NewFile(uintptr(fds[1]), "socket")
	conn, err := Conn(os.NewFile(uintptr(fds[0]), "socket"))
	if err != nil {
		far.Close()
	}
	return conn, far, err
}

// Conn makes a connection of one end of a pair, and closes the file.
func Conn(f *os.File) (*net.UnixConn, error) {
	defer f.Close()
	conn, err := net.FileConn(f)
	if unixConn, ok := conn.(*net.UnixConn); ok || err != nil {
		return unixConn, err
	}
	conn.Close()
	return nil, errors.New("not a Unix socket")
}

// Send sends one message that holds files, which may be none. They are put in blocking mode.
func Send(conn *net.UnixConn, files ...*os.File) error {
	defer runtime.KeepAlive(files)
	var fds []int
	var rights []byte
	for _, f := range files {
		fds = append(fds, int(f.Fd()))
	}
	if len(fds) > 0 {
		rights = syscall.UnixRights(fds...)
	}
	_, _, err := conn.WriteMsgUnix([]byte{0}, rights, nil)
	return err
}

// Receive returns the files of the next message.
func Receive(conn *net.UnixConn) ([]*os.File, error) {
	const most = 8
	rights := make([]byte, syscall.CmsgSpace(4*most))
	n, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), rights)
	if err == nil && n == 0 {
		err = io.EOF
	}
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(rights[:size])
	var files []*os.File
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message) // a message of another kind holds none
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return files, err
}

// Close closes files.
func Close(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
