package telemetry

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"errand/internal/config"
)

// Settings are what OpenTelemetry's standard environment variables say.
type Settings struct {
	url      string
	header   http.Header
	resource map[string]string
	// content adds prompts, answers, errors and the arguments and results of tools to the spans.
	content bool
}

// ReadSettings returns nil if the environment asks for no export.
func ReadSettings(getenv func(string) string) (*Settings, error) {
	option := func(name string) string {
		return cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	isTrue := func(name string) bool { return strings.EqualFold(getenv(name), "true") }
	if option("ENDPOINT") == "" || isTrue("OTEL_SDK_DISABLED") || getenv("OTEL_TRACES_EXPORTER") == "none" {
		return nil, nil
	}
	if problem := config.CheckURL(option("ENDPOINT")); problem != "" {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT " + problem)
	}
	if option("PROTOCOL") == "grpc" {
		return nil, errors.New("gRPC is not supported; set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and use the collector's HTTP port, usually 4318")
	}
	s := &Settings{url: getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), header: http.Header{}}
	if s.url == "" {
		s.url, _ = url.JoinPath(option("ENDPOINT"), "v1/traces") // CheckURL has parsed it.
	}
	const capture = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
	s.content = isTrue(capture) || strings.HasPrefix(strings.ToUpper(getenv(capture)), "SPAN_")

	headers, err := parsePairs(option("HEADERS"))
	if err != nil {
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_HEADERS %w", err)
	}
	for name, value := range headers {
		s.header.Set(name, value)
	}
	s.header.Set("Content-Type", "application/x-protobuf")
	if s.resource, err = parsePairs(getenv("OTEL_RESOURCE_ATTRIBUTES")); err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES %w", err)
	}
	s.resource["service.name"] = cmp.Or(getenv("OTEL_SERVICE_NAME"), s.resource["service.name"], "errand")
	return s, nil
}

// parsePairs reads a list such as "a=1,b=two%20words". Its error quotes nothing, because the list may hold keys.
func parsePairs(list string) (map[string]string, error) {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if name = strings.TrimSpace(name); !found || name == "" || err != nil {
			return nil, errors.New("must be NAME=VALUE pairs with commas between them, and with percent-encoded values")
		}
		pairs[name] = value
	}
	return pairs, nil
}
