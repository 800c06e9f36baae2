package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

const (
	requestTimeout = 10 * time.Second
	// The pause before a request is repeated grows from the first value to the second.
	minBackoff, maxBackoff = time.Second, time.Minute
)

// A collector receives spans by OTLP over HTTP.
type collector struct {
	settings *Settings
	client   http.Client
	log      *slog.Logger
	resource *resourcepb.Resource
	scope    *commonpb.InstrumentationScope
	// closing ends the retries.
	closing <-chan struct{}
	// failing means that the last request has failed, and that the log says so.
	failing bool
}

func newCollector(settings *Settings, deps Deps, closing <-chan struct{}) *collector {
	c := &collector{
		settings: settings, client: *deps.HTTP, log: deps.Log, closing: closing,
		resource: &resourcepb.Resource{}, scope: &commonpb.InstrumentationScope{Name: "errand", Version: deps.Version},
	}
	c.client.Timeout = requestTimeout
	c.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // The headers may hold keys.
	attributes := map[string]string{"service.version": deps.Version}
	maps.Copy(attributes, settings.resource)
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		c.resource.Attributes = append(c.resource.Attributes, textAttribute(key, attributes[key]))
	}
	return c
}

// send repeats its request until the collector has taken or refused the spans, or the exporter is closing.
func (c *collector) send(ctx context.Context, spans []*tracepb.Span) {
	// TracesData has the same encoding as the export request. Only invalid UTF-8 would fail, and no text has that.
	body, _ := proto.Marshal(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{
		Resource: c.resource, ScopeSpans: []*tracepb.ScopeSpans{{Scope: c.scope, Spans: spans}},
	}}})
	for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		pause, err := c.post(ctx, body, backoff)
		if err != nil && !c.failing {
			c.log.Warn("cannot export traces; check the collector at OTEL_EXPORTER_OTLP_ENDPOINT", "error", err)
		} else if err == nil && c.failing {
			c.log.Info("traces are exported again")
		}
		if c.failing = err != nil; pause == 0 {
			return
		}
		select {
		case <-time.After(pause):
		case <-c.closing:
			return
		}
	}
}

// post sends one request. It returns the pause before another one, or zero if there should be none.
func (c *collector) post(ctx context.Context, body []byte, backoff time.Duration) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.settings.url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header = c.settings.header.Clone()
	response, err := c.client.Do(request)
	if err != nil {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // The URL may hold a key.
		}
		return backoff, err
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 64<<10)) // This lets the connection be reused.
	if response.StatusCode < http.StatusMultipleChoices {
		return 0, nil
	}
	err = fmt.Errorf("it answered HTTP %d", response.StatusCode)
	if !slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, response.StatusCode) {
		return 0, err
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 12)
	return cmp.Or(time.Duration(seconds)*time.Second, backoff), err
}
