// Package netrule is the network policy: a list of allowed domains, a dialer that keeps to it, and an
// HTTP proxy through which sandboxed commands do.
//
//	example.com       that name, on any port
//	*.example.com     every name below it, but not example.com itself
//	example.com:443   one port only
//	10.0.0.5, [::1]   an address
//
// An allowed name does not open the owner's own network. If it resolves to a private or loopback
// address, that address must be listed too ("localhost" lists the loopback ones). Link-local addresses,
// where clouds keep their credentials, are never allowed.
//
// The proxy does not look inside TLS. An allowed host that stores uploads, or that shares
// its front end with others, can carry data anywhere.
package netrule

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// A List is the allowed domains. A nil *List allows none.
type List struct{ patterns []pattern }

type pattern struct {
	host string // canonical; a leading dot stands for "*."
	port int    // 0 for any
}

// Domains parses patterns. It forgives case, a trailing dot and a pasted URL, and names each bad one.
func Domains(patterns []string) (*List, error) {
	list := &List{}
	var errs []error
	for _, text := range patterns {
		p, err := parsePattern(text)
		if err != nil {
			errs = append(errs, fmt.Errorf("domain %q %w", text, err))
		}
		list.patterns = append(list.patterns, p)
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return list, nil
}

func parsePattern(text string) (p pattern, err error) {
	text = strings.TrimSpace(text)
	if _, err := netip.ParsePrefix(text); err == nil {
		return p, errors.New("is a range; list each address")
	}
	if _, rest, ok := strings.Cut(text, "://"); ok {
		text = rest
	}
	if end := strings.IndexAny(text, "/?#"); end >= 0 {
		text = text[:end]
	}
	if host, port, err := net.SplitHostPort(text); err == nil {
		if text, p.port = host, parsePort(port); p.port == 0 {
			return p, errors.New("needs a port from 1 to 65535")
		}
	}
	text, wild := strings.CutPrefix(text, "*.")
	p.host = canonical(text)
	addr, err := netip.ParseAddr(p.host)
	switch {
	case p.host == "" || wild && err == nil:
		return p, errors.New("is not like example.com, *.example.com or 10.0.0.5:8080 (write international names as xn--…)")
	case isLinkLocal(addr):
		return p, errors.New("is a link-local address, which is never allowed")
	case wild:
		p.host = "." + p.host
	}
	return p, nil
}

// Allows reports whether a name or an address is on the list.
func (l *List) Allows(host string, port int) bool {
	host = canonical(host)
	return l != nil && slices.ContainsFunc(l.patterns, func(p pattern) bool {
		return (p.port == 0 || p.port == port) && (p.host == host || p.host[0] == '.' && strings.HasSuffix(host, p.host))
	})
}

// canonical returns the one spelling of a host that is compared, dialled and shown, or "" if it is malformed.
func canonical(host string) string {
	bare := host
	if len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' {
		bare = host[1 : len(host)-1]
	}
	if addr, err := netip.ParseAddr(bare); err == nil && addr.Zone() == "" {
		return addr.Unmap().String()
	}
	host = strings.TrimSuffix(host, ".")
	labels := strings.Split(host, ".")
	if len(host) > 253 || slices.ContainsFunc(labels, isBadLabel) {
		return ""
	}
	// Some resolvers read 127.1 and 0x7f000001 as addresses. No top-level domain begins with a digit.
	if c := labels[len(labels)-1][0]; '0' <= c && c <= '9' {
		return ""
	}
	return strings.ToLower(host)
}

func isBadLabel(label string) bool {
	return label == "" || len(label) > 63 || label[0] == '-' || strings.ContainsFunc(label, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
	})
}

// parsePort returns 0 for what is not a port.
func parsePort(s string) int {
	port, err := strconv.ParseUint(s, 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}
