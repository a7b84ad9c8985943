package server

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tieline/tieline/internal/gate"
)

// streams are the open connections of MCP 2024-11-05's transport: a client
// holds a GET open for replies, and POSTs to an endpoint that the stream names.
// The SDK's own handler would drop ?token= from that endpoint.
type streams struct {
	byID sync.Map // id → *stream
}

type stream struct {
	transport mcp.SSEServerTransport
	ready     chan struct{} // the client learns the endpoint a moment before the transport can take messages
}

func (l *local) openStream(w http.ResponseWriter, r *http.Request, caller gate.Caller) {
	if r.Method != http.MethodGet {
		w.Header().Set("Allow", http.MethodGet)
		fail(w, http.StatusMethodNotAllowed, jsonrpc.CodeInvalidRequest, "this is the legacy SSE endpoint, which takes GET")
		return
	}
	id := rand.Text()
	query := url.Values{"session": {id}}
	if token := r.URL.Query().Get("token"); token != "" {
		query.Set("token", token)
	}
	s := &stream{ready: make(chan struct{})}
	s.transport.Endpoint, s.transport.Response = messagesPath+"?"+query.Encode(), w
	s.transport.MaxRequestBodyBytes = int64(l.config.Limits.Request)
	l.streams.byID.Store(id, s)
	defer l.streams.byID.Delete(id)

	w.Header().Set("Content-Type", "text/event-stream")
	caller.Gone = r.Context().Done()
	session, err := l.mcp.Connect(gate.WithCaller(r.Context(), caller), &s.transport, nil)
	close(s.ready)
	if err == nil {
		<-r.Context().Done()
		session.Close()
	}
}

func (l *local) postToStream(w http.ResponseWriter, r *http.Request, _ gate.Caller) {
	found, ok := l.streams.byID.Load(r.URL.Query().Get("session"))
	if !ok || r.Method != http.MethodPost {
		fail(w, http.StatusNotFound, jsonrpc.CodeInvalidRequest, "no such stream; GET "+ssePath+" and POST to the endpoint that it names")
		return
	}
	if _, ok := l.readMessage(w, r); ok {
		s := found.(*stream)
		<-s.ready
		s.transport.ServeHTTP(w, r)
	}
}
