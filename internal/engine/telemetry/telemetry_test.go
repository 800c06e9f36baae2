package telemetry

import (
	"strings"
	"testing"
	"time"

	"errand/internal/core/run"
	"errand/internal/core/trace"
)

func TestSettings(t *testing.T) {
	t.Parallel()
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://c:4318"
	for env, want := range map[string]string{
		"":                  "off",
		endpoint:            "http://c:4318/v1/traces",
		endpoint + "/otlp/": "http://c:4318/otlp/v1/traces",
		endpoint + " OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://d/spans": "http://d/spans",
		endpoint + " OTEL_SDK_DISABLED=TRUE":                            "off",
		endpoint + " OTEL_TRACES_EXPORTER=none":                         "off",
		endpoint + " OTEL_EXPORTER_OTLP_PROTOCOL=grpc":                  "4318",
		endpoint + " OTEL_EXPORTER_OTLP_HEADERS=a-key":                  "NAME=VALUE",
		"OTEL_EXPORTER_OTLP_ENDPOINT=c:4318":                            "http://",
	} {
		variables, _ := parsePairs(strings.ReplaceAll(env, " ", ","))
		got := "off"
		if settings, err := ReadSettings(func(name string) string { return variables[name] }); err != nil {
			got = err.Error()
		} else if settings != nil {
			got = settings.url
		}
		if !strings.Contains(got, want) || strings.Contains(got, "a-key") {
			t.Errorf("%s: got %q, want %q", env, got, want)
		}
	}
}

func TestOnlyAValidTraceParentIsKept(t *testing.T) {
	t.Parallel()
	const ids = "-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-"
	for header, want := range map[string]string{
		"00" + ids + "01": "00" + ids + "01", "00" + ids + "02": "00" + ids + "00", "01" + ids + "03-more": "00" + ids + "01",
		"00" + ids + "01-more": "", "ff" + ids + "01": "", "00" + strings.ToUpper(ids) + "01": "", "00" + ids + "0x": "", "00" + ids: "",
		"00-" + strings.Repeat("0", 32) + "-b7ad6b7169203331-01": "",
	} {
		if got := trace.ParseParent(header).String(); got != want {
			t.Errorf("%s: got %q, want %q", header, got, want)
		}
	}
}

func TestAFullQueueDropsRuns(t *testing.T) {
	t.Parallel()
	e := &Exporter{queue: make(chan string, 2)}
	for range 5 {
		e.OnRunEnd(run.Run{ID: "id"})
	}
	if e.dropped.Load() != 3 {
		t.Errorf("%d runs were dropped, want 3", e.dropped.Load())
	}
}

func TestToolNamesHoldNoArguments(t *testing.T) {
	t.Parallel()
	for title, want := range map[string]string{"grep -r pay": "grep", "Shell: ls": "Shell", "errand_send": "errand_send", "docs/pay.md": "tool", "读取工资": "tool", "": "tool"} {
		if got := toolName(title); got != want {
			t.Errorf("%q: got %q, want %q", title, got, want)
		}
	}
}

func TestAProvisionalTitleDoesNotNameATool(t *testing.T) {
	t.Parallel()
	for titles, want := range map[[2]string]string{{"Preparing file…", "Write a.txt"}: "Write", {"Terminal", "cat a.txt"}: "Terminal"} {
		b := &builder{open: map[string]*span{}}
		b.steps = map[string]*span{"": b.start(nil, "", "step", time.Time{})}
		b.addEvent(trace.Event{Type: trace.ToolStarted, Detail: trace.Detail{Text: titles[0]}})
		b.addEvent(trace.Event{Type: trace.ToolEnded, Detail: trace.Detail{Text: titles[1]}})
		if got := toolName(b.spans[1].toolTitle); got != want {
			t.Errorf("%q: got %q, want %q", titles, got, want)
		}
	}
}
