package realagent

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"errand/internal/core/trace"
)

// What a Meter reports for each request. The input includes the cached tokens, and the output the thinking.
const (
	MeterInput    = 1000
	MeterCached   = 300
	MeterOutput   = 50
	MeterThinking = 20
)

// A Meter stands before a Model, and gives each answer token counts with cached input and with thinking,
// which aimock cannot do. It adds up what it has reported. It reports no tokens for the requests that agents
// make in the background, such as for a title, because those belong to no particular turn.
type Meter struct {
	// Model has the URL of the Meter.
	Model

	mu       sync.Mutex
	reported trace.Usage
}

// Meter starts a Meter for the rest of the test.
func (m *Model) Meter() *Meter {
	m.t.Helper()
	meter := &Meter{Model: *m}
	meter.URL = m.editAnswers(func(path string, request []byte) lineEditor {
		if backgroundRequest.Match(request) {
			return func(line []byte) []byte { return usageField.ReplaceAllFunc(line, withZeros) }
		}
		return func(line []byte) []byte { return meter.setCounts(path, line) }
	})
	return meter
}

// Take returns the tokens that were reported since the last call.
func (m *Meter) Take() trace.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer func() { m.reported = trace.Usage{} }()
	return m.reported
}

var (
	usageField = regexp.MustCompile(`("usage(?:Metadata)?":)\{[^{}]*\}`)
	number     = regexp.MustCompile(`\d+`)

	backgroundRequest = regexp.MustCompile(`Write the title in the|generate a very short title|You are a title generator|` +
		`\[SUGGESTION MODE|managed memory extraction subagent`)
)

func withZeros(field []byte) []byte { return number.ReplaceAll(field, []byte("0")) }

// setCounts replaces the token counts in one line of an answer, in the dialect of the request's path.
func (m *Meter) setCounts(path string, line []byte) []byte {
	if !usageField.Match(line) {
		return line
	}
	const in, cached, out, thinking = MeterInput, MeterCached, MeterOutput, MeterThinking
	counts, added := "", trace.Usage{InputTokens: in, OutputTokens: out}
	switch {
	case strings.HasSuffix(path, "/completions"):
		counts = fmt.Sprintf(`"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":%d,`+
			`"completion_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d`, in, cached, out, thinking, in+out)
	case strings.HasSuffix(path, "/responses"):
		counts = fmt.Sprintf(`"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,`+
			`"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d`, in, cached, out, thinking, in+out)
	case !strings.HasSuffix(path, "/messages"):
		counts = fmt.Sprintf(`"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,`+
			`"thoughtsTokenCount":%d,"totalTokenCount":%d`, in, cached, out-thinking, thinking, in+out)
	case bytes.Contains(line, []byte(`"message_delta"`)):
		counts, added = fmt.Sprintf(`"output_tokens":%d`, out), trace.Usage{OutputTokens: out - 1}
	default:
		if bytes.Contains(line, []byte(`"message_start"`)) {
			added.OutputTokens = 1
		}
		counts = fmt.Sprintf(`"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%[2]d,"output_tokens":%d`,
			in-2*cached, cached, added.OutputTokens)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reported = m.reported.Plus(added)
	return usageField.ReplaceAll(line, []byte("$1{"+counts+"}"))
}
