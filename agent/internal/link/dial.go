package link

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/coder/websocket"

	"github.com/tieline/tieline/agent/internal/credential"
)

// Endpoint returns the URL of one of a machine's routes, such as "mcp" or
// "health". Only the scheme and host of relayURL count; the scheme may be left
// out, and must be encrypted unless the host is loopback.
func Endpoint(relayURL, machine, route string) (*url.URL, error) {
	relayURL = strings.TrimSpace(relayURL)
	if !strings.Contains(relayURL, "://") {
		relayURL = "https://" + relayURL
	}
	// Errors do not quote the URL, which may have been pasted with its token.
	given, err := url.Parse(relayURL)
	if err != nil || given.Hostname() == "" {
		return nil, errors.New("the relay's URL should look like https://tieline.NAME.workers.dev")
	}
	u := &url.URL{Scheme: "https", Host: given.Host, Path: "/" + route}
	switch {
	case given.Scheme == "https" || given.Scheme == "wss":
	case (given.Scheme == "http" || given.Scheme == "ws") && isLoopback(given.Hostname()):
		u.Scheme = "http"
	default:
		return nil, fmt.Errorf("the relay's URL must be encrypted unless it is on loopback: use https://%s", given.Host)
	}
	if machine != credential.DefaultMachine {
		u.Path = "/m/" + machine + u.Path
	}
	return u, nil
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}

// Check proves that relayURL is a Tieline relay that accepts key and speaks
// this agent's protocol. An agent that is connected stays so.
func Check(ctx context.Context, relayURL string, key credential.MachineKey) error {
	d, err := newDialer(relayURL, key, "")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, defaultHeartbeat)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url.String(), nil)
	if err != nil {
		return err
	}
	req.Header, req.Close = d.header, true
	resp, err := d.client.Do(req)
	if err != nil {
		return d.unreachable(err)
	}
	defer resp.Body.Close()

	var relay struct{ Protocol, MinProtocol int }
	if resp.StatusCode != http.StatusOK || !fromRelay(resp) || json.NewDecoder(io.LimitReader(resp.Body, maxMeta)).Decode(&relay) != nil {
		return d.explain(resp)
	}
	return compatible(relay.MinProtocol, relay.Protocol)
}

// compatible says which side to update if the relay speaks none of our versions.
func compatible(oldest, newest int) error {
	switch {
	case oldest > protocol:
		return fmt.Errorf("%w: it needs protocol %d and this agent speaks %d; update the agent", ErrRefused, oldest, protocol)
	case newest < minProtocol:
		return fmt.Errorf("%w: it speaks protocol %d and this agent needs %d; deploy the relay again", ErrRefused, newest, minProtocol)
	default:
		return nil
	}
}

// A dialer reaches a machine's /agent route.
type dialer struct {
	url     *url.URL
	version string
	header  http.Header
	client  *http.Client
}

func newDialer(relayURL string, key credential.MachineKey, version string) (*dialer, error) {
	if key.IsZero() {
		return nil, errors.New("this machine has no key for a relay; run `tieline relay connect URL`")
	}
	u, err := Endpoint(relayURL, key.Machine(), "agent")
	if err != nil {
		return nil, err
	}
	version = cmp.Or(version, "unknown")
	return &dialer{
		url:     u,
		version: version,
		header: http.Header{
			"Authorization": {"Bearer " + key.Pass().Reveal()},
			"User-Agent":    {"tieline/" + version}, // bot rules block Go's own
		},
		client: &http.Client{
			// Idle connections are not kept: one from before a change of network would hang the next dial.
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: -1, WriteBufferSize: maxChunk},
			// A redirect could lead the pass to another host, or off TLS.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

func (d *dialer) dial(ctx context.Context) (*websocket.Conn, error) {
	//nolint:bodyclose // Dial closes it, leaving a copy of its start to read
	ws, resp, err := websocket.Dial(ctx, d.url.String(), &websocket.DialOptions{HTTPClient: d.client, HTTPHeader: d.header})
	switch {
	case err == nil:
		ws.SetReadLimit(headerSize + maxMeta + maxChunk)
		return ws, nil
	case resp != nil && resp.StatusCode != http.StatusSwitchingProtocols:
		return nil, d.explain(resp)
	default:
		return nil, d.unreachable(err)
	}
}

func (d *dialer) unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fmt.Errorf("cannot reach %s (check the URL, the network and HTTPS_PROXY): %w", d.url.Host, err)
}

// explain turns an unwanted answer into an error with its remedy.
func (d *dialer) explain(resp *http.Response) error {
	var body struct{ Error struct{ Message string } }
	if fromRelay(resp) && json.NewDecoder(io.LimitReader(resp.Body, maxMeta)).Decode(&body) == nil && body.Error.Message != "" {
		if resp.StatusCode == http.StatusServiceUnavailable {
			return errors.New(body.Error.Message)
		}
		return fmt.Errorf("%w: %s", ErrRefused, body.Error.Message)
	}
	answered := fmt.Sprintf("%s answered %d", d.url.Host, resp.StatusCode)
	switch {
	case resp.StatusCode >= http.StatusInternalServerError:
		return fmt.Errorf("%s; try again shortly", answered)
	case resp.StatusCode == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %s; check the Cloudflare account's daily request limit", ErrRefused, answered)
	case resp.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%w: %s before the relay saw the request; turn off bot protection for this host, or use its workers.dev address", ErrRefused, answered)
	default:
		return fmt.Errorf("%w: %s, and not as a Tieline relay does; use the URL that the deployment printed", ErrRefused, answered)
	}
}

// fromRelay tells the Worker's answers from those of whatever stands before it.
func fromRelay(resp *http.Response) bool { return resp.Header.Get("Tieline-Protocol") != "" }
