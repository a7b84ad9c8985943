package netrule

import (
	"bufio"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tieline/tieline/internal/testenv"
)

// A rig is a running proxy for which every name is this machine.
type rig struct {
	addr    string
	list    atomic.Pointer[List]
	refused chan *Refused
	stop    func()
}

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func newRig(t *testing.T, patterns string, upstream *url.URL) *rig {
	l := listen(t)
	r := &rig{addr: l.Addr().String(), refused: make(chan *Refused, 100)}
	r.list.Store(listOf(t, patterns))
	d := &Dialer{
		List:     r.list.Load,
		Upstream: func(*url.URL) (*url.URL, error) { return upstream, nil },
		Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
			if upstream != nil && host != "inside.test" {
				return nil, errors.New("only the upstream proxy knows that name")
			}
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := Serve(ctx, l, d, func(e *Refused) { r.refused <- e }); err != nil {
			t.Error(err)
		}
	}()
	r.stop = func() { cancel(); <-done }
	t.Cleanup(r.stop)
	return r
}

// run runs a real client through the proxy, with none of the user's settings.
func (r *rig) run(t *testing.T, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), testenv.Need(t, program), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"http_proxy=http://" + r.addr, "https_proxy=http://" + r.addr}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (r *rig) send(t *testing.T, request string) *net.TCPConn {
	conn, err := net.Dial("tcp", r.addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	fmt.Fprint(conn, request)
	return conn.(*net.TCPConn)
}

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }

// site serves h with and without TLS, under the name that httptest's certificate has.
func site(t *testing.T, h http.Handler) (urls []string, caFile string) {
	plain, secure := httptest.NewServer(h), httptest.NewTLSServer(h)
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{fmt.Sprint("http://example.com:", portOf(plain.Listener)), fmt.Sprint("https://example.com:", portOf(secure.Listener))}, caFile
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %s [%s%s]", r.RequestURI, body, r.Header.Get("Proxy-Authorization"), r.Header.Get("X-Forwarded-For"))
}

func TestCurlReachesADomainOnlyWhileItIsAllowed(t *testing.T) {
	urls, ca := site(t, http.HandlerFunc(echo))
	r := newRig(t, "", nil)
	for _, u := range urls {
		args := []string{"-sS", "--cacert", ca, "-U", "me:fake", "-d", "body", u + "/a%2Fb?x=1;y"}
		r.list.Store(listOf(t, "example.com localhost"))
		if out, err := r.run(t, "curl", args...); out != "/a%2Fb?x=1;y body []" {
			t.Errorf("%s: %s (%v)", u, out, err)
		}
		r.list.Store(listOf(t, "localhost"))
		if out, _ := r.run(t, "curl", append(args, "-f")...); !strings.Contains(out, "403") || len(r.refused) != 1 || (<-r.refused).Host != "example.com" {
			t.Errorf("%s, no longer allowed: %s", u, out)
		}
	}
}

func TestGitClonesThroughTheProxy(t *testing.T) {
	r, repo := newRig(t, "example.com localhost", nil), t.TempDir()
	for _, args := range []string{"init -q", "-c user.name=a -c user.email=a@a.test commit --allow-empty -m first", "update-server-info"} {
		if out, err := r.run(t, "git", append([]string{"-C", repo}, strings.Fields(args)...)...); err != nil {
			t.Fatal(out, err)
		}
	}
	urls, ca := site(t, http.FileServer(http.Dir(repo)))
	for _, u := range urls {
		clone := t.TempDir()
		out, err := r.run(t, "git", "-c", "http.sslCAInfo="+ca, "clone", u+"/.git", clone)
		if log, _ := r.run(t, "git", "-C", clone, "log", "--format=%s"); log != "first\n" {
			t.Errorf("%s: %s (%v)", u, out, err)
		}
		out, err = r.run(t, "git", "clone", strings.Replace(u, "example.com", "other.test", 1))
		if err == nil || !strings.Contains(out, "403") {
			t.Errorf("another domain: %s (%v)", out, err)
		}
	}
}

func TestBadRequestsAreAnswered(t *testing.T) {
	r, closed := newRig(t, "", nil), listen(t)
	refusal := "Policy: b.test is not an allowed domain. The owner can run `tieline allow domain b.test`.\n"
	closed.Close()
	r.list.Store(listOf(t, "a.test "+closed.Addr().String()))
	for _, c := range []struct{ request, status, body string }{
		{"CONNECT B.test:443 HTTP/1.1", "403", refusal},
		{"GET http://b.test/ HTTP/1.1", "403", refusal},
		{"GET http://a.test@b.test/ HTTP/1.1", "403", refusal},
		{"GET http://a.test/ HTTP/1.1", "403", "not a public address"},
		{"CONNECT a.test:443 HTTP/1.1", "403", "not a public address"},
		{"CONNECT $(words);.test:443 HTTP/1.1", "400", "malformed"},
		{"CONNECT a.test HTTP/1.1", "400", "malformed"},
		{"GET / HTTP/1.1", "400", "send CONNECT"},
		{"CONNECT " + closed.Addr().String() + " HTTP/1.1", "502", "refused"},
		{"GET http://a.test/ HTTP/1.1\r\nX: " + strings.Repeat("x", 2*maxHeaderBytes), "431", ""},
	} {
		b, err := io.ReadAll(r.send(t, c.request+"\r\nHost: a.test\r\n\r\n"))
		if errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%.50s: the connection stayed open", c.request)
		}
		if got := string(b); !strings.HasPrefix(got, "HTTP/1.1 "+c.status) || !strings.Contains(got, c.body) || strings.Contains(got, "words") {
			t.Errorf("%.50s: %s", c.request, got)
		}
	}
}

func TestATunnelCarriesEarlyBytesAndAHalfClose(t *testing.T) {
	l := listen(t)
	go func() {
		if conn, err := l.Accept(); err == nil {
			all, _ := io.ReadAll(conn)
			fmt.Fprintf(conn, "got %d", len(all))
			conn.Close()
		}
	}()
	conn := newRig(t, "localhost", nil).send(t, fmt.Sprintf("CONNECT localhost:%d HTTP/1.0\r\n\r\n%s", portOf(l), strings.Repeat("x", 10_000)))
	if err := conn.CloseWrite(); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(conn); !strings.HasSuffix(string(got), "\r\n\r\ngot 10000") {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestRepliesStreamAndEndWithTheProxy(t *testing.T) {
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "first")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(endless.Close) // waits until the proxy has let go
	r, host := newRig(t, "127.0.0.1", nil), endless.Listener.Addr().String()
	get := "GET http://" + host + "/ HTTP/1.0\r\n\r\n"
	conns := []net.Conn{r.send(t, get), r.send(t, "CONNECT "+host+" HTTP/1.0\r\n\r\n"+get)}
	for _, conn := range conns {
		for lines := bufio.NewScanner(conn); lines.Text() != "first"; {
			if !lines.Scan() {
				t.Fatal("the first line was held back: ", lines.Err())
			}
		}
	}
	conns = append(conns, r.send(t, "GET http://unfinished"))
	r.stop()
	for i, conn := range conns {
		if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("connection %d is still open", i)
		}
	}
}

func TestAllowedRequestsGoThroughTheOwnersProxy(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Host == "denied.test:443":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method == http.MethodConnect:
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n\r\ntunnel to %s [%s]", r.Host, r.Header.Get("Proxy-Authorization"))
			conn.Close()
		default:
			echo(w, r)
		}
	}))
	t.Cleanup(upstream.Close)
	r := newRig(t, "a.test denied.test inside.test", &url.URL{Scheme: "http", Host: upstream.Listener.Addr().String(), User: url.UserPassword("me", "fake")})
	for request, want := range map[string]string{
		"GET http://a.test/x":     "http://a.test/x  [Basic bWU6ZmFrZQ==]",
		"CONNECT a.test:443":      "tunnel to a.test:443 [Basic bWU6ZmFrZQ==]",
		"CONNECT denied.test:443": "the owner's proxy: it answered 407",
		"CONNECT inside.test:443": "not a public address",
		"CONNECT b.test:443":      "not an allowed domain",
		"GET http://b.test/":      "not an allowed domain",
	} {
		if got, err := io.ReadAll(r.send(t, request+" HTTP/1.0\r\n\r\n")); !strings.Contains(string(got), want) {
			t.Errorf("%s: %s (%v)", request, got, err)
		}
	}
}
