package telemetry

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"

	tracepb "go.opentelemetry.io/proto/slim/otlp/trace/v1"

	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/core/trace"
)

const (
	// maxSpans limits the spans of one run, and maxContent the texts in them, in bytes.
	maxSpans   = 10_000
	maxContent = 16 << 20
)

// A builder turns one run into spans.
type builder struct {
	run    run.Run
	parent trace.Parent
	// contentLeft is how many more bytes of content the spans may have. It is zero if content is left out.
	contentLeft int

	root    *span
	spans   []*span
	dropped int64
	// steps holds spans by path. open holds those of tool calls and questions, by openKey.
	steps, open map[string]*span
}

func (e *Exporter) buildSpans(r run.Run, deliveries []domain.Delivery) ([]*tracepb.Span, error) {
	b := &builder{run: r, parent: trace.ParseParent(r.Origin.TraceParent), steps: map[string]*span{}, open: map[string]*span{}}
	if e.settings.content {
		b.contentLeft = maxContent
	}
	b.addRun()
	for _, d := range deliveries {
		b.addDelivery(d)
	}
	steps, err := e.deps.Runs.Outline(r.ID, maxSpans)
	if err != nil {
		return nil, err
	}
	b.addSteps(steps)
	for event, err := range e.deps.Events.After(r.ID, 0) {
		if err != nil {
			return nil, err
		}
		b.addEvent(event)
	}
	if b.dropped > 0 || len(steps) == maxSpans {
		b.root.set("errand.truncated", fmt.Sprintf("a run has at most %d spans", maxSpans))
	}
	spans := make([]*tracepb.Span, len(b.spans))
	for i, s := range b.spans {
		s.setUsage()
		if s.toolTitle != "" {
			s.setOperation("execute_tool", "gen_ai.tool.name", toolName(s.toolTitle))
		}
		spans[i] = s.Span
	}
	return spans, nil
}

// content returns a text that may hold the words of a person or an agent, or "" if such texts are left out.
func (b *builder) content(text string) string {
	if b.contentLeft <= 0 {
		return ""
	}
	b.contentLeft -= min(len(text), maxText)
	return text
}

// start adds a span, which ends with its parent unless its own end is set. part must be unique in the run.
func (b *builder) start(parent *span, part, name string, at time.Time) *span {
	ids := b.parent.Span(b.run.ID, part)
	s := &span{Span: &tracepb.Span{
		TraceId: ids.TraceID[:], SpanId: ids.SpanID[:], Name: cleanText(name), Kind: tracepb.Span_SPAN_KIND_INTERNAL, StartTimeUnixNano: nanos(at),
	}}
	if parent != nil {
		s.ParentSpanId, s.EndTimeUnixNano = parent.SpanId, max(parent.EndTimeUnixNano, s.StartTimeUnixNano)
	}
	s.set("errand.run.id", b.run.ID)
	if len(b.spans) < maxSpans {
		b.spans = append(b.spans, s)
	} else {
		b.dropped++
	}
	return s
}

func (b *builder) addRun() {
	r := b.run
	b.root = b.start(nil, "", strings.TrimSpace("turn "+r.Agent), r.Created)
	if b.parent != (trace.Parent{}) {
		b.root.ParentSpanId = b.parent.SpanID[:]
	}
	if r.Flow != "" {
		b.root.setOperation("invoke_workflow", "gen_ai.workflow.name", r.Flow)
		b.setMessages(b.root, string(r.Input))
	}
	b.root.set("errand.source", r.Origin.Source)
	b.root.set("errand.channel", r.Origin.Channel())
	b.root.set("errand.project", r.Metadata.Project)
	b.root.set("user.id", r.Origin.Person().String())
	b.root.end(r.Ended, string(r.Status), b.content(r.Error))
}

// setMessages adds the run's input and output.
func (b *builder) setMessages(s *span, input string) {
	var output string
	if json.Unmarshal(b.run.Output, &output) != nil {
		output = string(b.run.Output)
	}
	s.setMessage("gen_ai.input.messages", "user", b.content(input), "")
	s.setMessage("gen_ai.output.messages", "assistant", b.content(output), "stop")
}

func (b *builder) addDelivery(d domain.Delivery) {
	s := b.start(b.root, " delivery "+d.ID, "deliver "+d.To.Channel, d.Created)
	s.Kind = tracepb.Span_SPAN_KIND_CLIENT
	s.set("errand.channel", d.To.Channel)
	s.end(cmp.Or(d.Ended, time.Now()), string(d.State), b.content(d.Error))
}

// addSteps adds the steps that have started. A block, such as a loop's pass, has no span of its own.
func (b *builder) addSteps(steps []run.Step) {
	byNumber := map[int]*span{}
	for _, step := range steps {
		parent := cmp.Or(byNumber[step.Progress.Parent], b.root)
		if step.Kind == run.Block || step.Started.IsZero() {
			byNumber[step.N] = parent
			continue
		}
		s := b.start(parent, step.Path, step.Kind+" step", step.Started)
		s.set("errand.step", step.Path)
		s.end(step.Ended, string(step.Status), b.content(step.Error))
		byNumber[step.N], b.steps[step.Path] = s, s
	}
}

func (b *builder) addEvent(e trace.Event) {
	step := b.steps[e.Step]
	if step == nil {
		return
	}
	openKey, part := e.Step+" "+e.ID, fmt.Sprint(" event ", e.Seq)
	switch s := b.open[openKey]; e.Type {
	case trace.StepStarted:
		if e.Agent != "" && !strings.HasPrefix(step.Name, "invoke_agent ") {
			b.describeAgent(step, e.Agent)
		}
	case trace.TokensUsed:
		step.usage = step.usage.Plus(*cmp.Or(e.Usage, new(trace.Usage)))
	case trace.ToolStarted:
		b.open[openKey] = b.start(step, part, "", e.At)
		b.open[openKey].toolTitle = cmp.Or(e.Text, "tool")
		b.open[openKey].set("gen_ai.tool.call.id", e.ID)
	case trace.QuestionAsked:
		b.open[openKey] = b.start(step, part, "question "+e.Kind, e.At)
		b.open[openKey].set("errand.question.text", b.content(e.Text))
	case trace.ToolEnded, trace.QuestionClosed:
		if s == nil {
			return
		}
		if e.Type == trace.ToolEnded {
			if strings.HasSuffix(s.toolTitle, "…") { // as in "Preparing file…"
				s.toolTitle = cmp.Or(e.Text, s.toolTitle)
			}
			s.set("errand.tool.title", b.content(e.Text))
			s.set("gen_ai.tool.call.arguments", b.content(e.Input))
			s.set("gen_ai.tool.call.result", b.content(e.Result))
		}
		s.set("errand.answered_by", e.By)
		s.end(e.At, e.Status, "")
		delete(b.open, openKey)
	case trace.Call:
		step.addEvent(e, "gen_ai.tool.name", e.Text, "errand.status", e.Status)
	case trace.Permission, trace.StepRetrying, trace.StepRecovered, trace.StepAttached, trace.StepInterrupted:
		step.addEvent(e, "errand.status", e.Status)
	}
}

func (b *builder) describeAgent(step *span, name string) {
	step.Kind = tracepb.Span_SPAN_KIND_CLIENT
	step.setOperation("invoke_agent", "gen_ai.agent.name", name)
	step.set("gen_ai.provider.name", "errand")
	step.set("gen_ai.conversation.id", b.run.Origin.Conversation)
	if b.run.Flow == "" {
		b.setMessages(step, b.run.Prompt)
	}
}

// toolName returns the first word of a call's title, if it looks like a name. The rest may be a command or a path.
func toolName(title string) string {
	const maxName = 64
	word, _, _ := strings.Cut(title, " ")
	word = strings.TrimSuffix(word, ":")
	isForeign := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	}
	if word == "" || len(word) > maxName || strings.ContainsFunc(word, isForeign) {
		return "tool"
	}
	return word
}
