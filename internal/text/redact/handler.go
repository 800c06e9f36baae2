package redact

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
)

// Handler returns a handler that masks each record's message and attributes, then passes it to
// next. A value that holds a secret becomes a string; others keep their type.
func (r *Redactor) Handler(next slog.Handler) slog.Handler { return handler{r, next} }

type handler struct {
	redactor *Redactor
	next     slog.Handler
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	masked := slog.NewRecord(record.Time, record.Level, h.redactor.String(record.Message), record.PC)
	for a := range record.Attrs {
		masked.AddAttrs(h.attr(a))
	}
	return h.next.Handle(ctx, masked)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.redactor, h.next.WithAttrs(h.attrs(attrs))}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.redactor, h.next.WithGroup(h.redactor.String(name))}
}

func (h handler) attrs(attrs []slog.Attr) []slog.Attr {
	masked := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		masked[i] = h.attr(a)
	}
	return masked
}

func (h handler) attr(a slog.Attr) slog.Attr {
	return slog.Attr{Key: h.redactor.String(a.Key), Value: h.value(a.Value.Resolve())}
}

func (h handler) value(v slog.Value) slog.Value {
	var forms []string
	switch v.Kind() {
	case slog.KindGroup:
		return slog.GroupValue(h.attrs(v.Group())...)
	case slog.KindString, slog.KindInt64, slog.KindUint64:
		forms = []string{v.String()}
	case slog.KindAny:
		forms = printed(v.Any())
	default:
	}
	for _, form := range forms {
		if masked := h.redactor.String(form); masked != form {
			return slog.StringValue(masked)
		}
	}
	return v
}

// printed returns the ways in which a handler may write v. Text and JSON differ in what they
// reveal: only one shows unexported fields, and only the other follows pointers.
func printed(v any) []string {
	switch v := v.(type) {
	case error:
		return []string{fmt.Sprint(v), fmt.Sprintf("%+v", v)}
	case []byte:
		return []string{string(v)}
	case json.RawMessage:
		return []string{string(v)}
	}
	asJSON, _ := json.Marshal(v) // What cannot be marshalled reveals nothing that way.
	return []string{string(asJSON), fmt.Sprintf("%+v", v)}
}
