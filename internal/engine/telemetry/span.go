package telemetry

import (
	"encoding/json"
	"strings"
	"time"

	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/slim/otlp/trace/v1"

	"errand/internal/core/trace"
)

const (
	// maxText limits a text in a span, in bytes. maxEvents limits the events of a span.
	maxText   = 32 << 10
	maxEvents = 128
)

// A span adds setters to OTLP's type.
type span struct {
	*tracepb.Span
	usage trace.Usage
	// toolTitle is set for a tool call, and gives the span its name.
	toolTitle string
}

func cleanText(text string) string {
	if len(text) > maxText {
		return strings.ToValidUTF8(text[:maxText], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func textAttribute(key, text string) *commonpb.KeyValue {
	return attribute(key, &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: cleanText(text)}})
}

func attribute(key string, value *commonpb.AnyValue) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: cleanText(key), Value: value}
}

// set adds an attribute, unless its text is empty.
func (s *span) set(key, text string) {
	if text != "" {
		s.Attributes = append(s.Attributes, textAttribute(key, text))
	}
}

func (s *span) setInt(key string, n int64) {
	s.Attributes = append(s.Attributes, attribute(key, &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: n}}))
}

// setOperation names the span as the GenAI conventions do. nameKey is the attribute for what the operation works on.
func (s *span) setOperation(operation, nameKey, name string) {
	s.Name = cleanText(operation + " " + name)
	s.set("gen_ai.operation.name", operation)
	s.set(nameKey, name)
}

// setMessage adds one message in the JSON of the GenAI conventions.
func (s *span) setMessage(key, role, text, finishReason string) {
	type part struct {
		Type    string `json:"type"`
		Content string `json:"content"`
	}
	type message struct {
		Role         string `json:"role"`
		Parts        []part `json:"parts"`
		FinishReason string `json:"finish_reason,omitempty"`
	}
	if text != "" {
		encoded, _ := json.Marshal([]message{{role, []part{{"text", cleanText(text)}}, finishReason}}) // Strings always encode.
		s.Attributes = append(s.Attributes, attribute(key, &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: string(encoded)}}))
	}
}

func (s *span) setUsage() {
	if s.usage.Tokens() > 0 {
		s.setInt("gen_ai.usage.input_tokens", s.usage.InputTokens)
		s.setInt("gen_ai.usage.output_tokens", s.usage.OutputTokens)
	}
	if s.usage.CostUSD > 0 {
		s.Attributes = append(s.Attributes, attribute("errand.cost_usd", &commonpb.AnyValue{Value: &commonpb.AnyValue_DoubleValue{DoubleValue: s.usage.CostUSD}}))
	}
}

// addEvent adds an event, with attributes from pairs of key and text.
func (s *span) addEvent(e trace.Event, pairs ...string) {
	if len(s.Events) == maxEvents {
		s.DroppedEventsCount++
		return
	}
	event := &tracepb.Span_Event{Name: "errand." + string(e.Type), TimeUnixNano: nanos(e.At)}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			event.Attributes = append(event.Attributes, textAttribute(pairs[i], pairs[i+1]))
		}
	}
	s.Events = append(s.Events, event)
}

// end sets the end, and the status in Errand's words. reason may be empty.
func (s *span) end(at time.Time, status, reason string) {
	if !at.IsZero() {
		s.EndTimeUnixNano = max(nanos(at), s.StartTimeUnixNano)
	}
	s.set("errand.status", status)
	if status == "failed" || status == "dead" {
		s.set("error.type", status)
		s.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR, Message: cleanText(reason)}
	}
}

func nanos(at time.Time) uint64 { return uint64(max(0, at.UnixNano())) }
