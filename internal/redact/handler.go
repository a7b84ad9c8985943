package redact

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
)

// Handler returns a handler that redacts messages and attributes before next sees them.
// Attributes given to [slog.Logger.With] are redacted of the secrets known at that time.
func (s *Set) Handler(next slog.Handler) slog.Handler { return handler{s, next} }

type handler struct {
	set  *Set
	next slog.Handler
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	clean := slog.NewRecord(r.Time, r.Level, h.set.String(r.Message), r.PC)
	for a := range r.Attrs {
		clean.AddAttrs(h.attr(a))
	}
	return h.next.Handle(ctx, clean)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.set, h.next.WithAttrs(h.attrs(attrs))}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.set, h.next.WithGroup(h.set.String(name))}
}

func (h handler) attrs(attrs []slog.Attr) []slog.Attr {
	clean := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		clean[i] = h.attr(a)
	}
	return clean
}

func (h handler) attr(a slog.Attr) slog.Attr {
	key, v := h.set.String(a.Key), a.Value.Resolve()
	switch v.Kind() {
	case slog.KindGroup:
		v = slog.GroupValue(h.attrs(v.Group())...)
	case slog.KindString:
		v = slog.StringValue(h.set.String(v.String()))
	case slog.KindAny:
		// A value keeps its type unless one of the ways in which handlers print it shows a secret.
		for _, text := range printed(v.Any()) {
			if clean := h.set.String(text); clean != text {
				return slog.String(key, clean)
			}
		}
	}
	return slog.Attr{Key: key, Value: v}
}

func printed(v any) []string {
	if b, ok := v.([]byte); ok {
		return []string{string(b)}
	}
	encoded, _ := json.Marshal(v) // what cannot be encoded cannot be logged that way either
	return []string{fmt.Sprintf("%+v", v), string(encoded)}
}
