package redact

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
)

// Handler returns a log handler that masks secrets in each record's message and attributes, and passes the
// record to next. A value that contains a secret becomes a string. Other values keep their type.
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
		forms = logFormats(v.Any())
	default:
	}
	for _, form := range forms {
		if masked := h.redactor.String(form); masked != form {
			return slog.StringValue(masked)
		}
	}
	return v
}

// logFormats returns the strings that a log handler could write for v. Both text and JSON are needed: text
// shows unexported fields, and JSON follows pointers.
func logFormats(v any) []string {
	switch v := v.(type) {
	case error:
		return []string{fmt.Sprint(v), fmt.Sprintf("%+v", v)}
	case []byte:
		return []string{string(v)}
	case json.RawMessage:
		return []string{string(v)}
	}
	asJSON, _ := json.Marshal(v) // If this fails, a JSON handler cannot write the value either.
	return []string{string(asJSON), fmt.Sprintf("%+v", v)}
}
