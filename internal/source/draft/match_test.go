package draft

import (
	"fmt"
	"strings"
	"testing"

	"errand/internal/core/errs"
)

func TestMatchingWithNoAgent(t *testing.T) {
	capability := func(description, inputs, schema string) string {
		return fmt.Sprintf("description: %s\ninputs: {type: object, required: [%s], properties: {%[2]s: {type: string}}}\n"+
			"steps: [{id: a, agent: reader, prompt: Go., %s}]", description, inputs, schema)
	}
	d := newDrafter(t,
		"summarise", capability("Make a short summary of a text.", "text", "retry: 1"),
		"translate", capability("Translate a text into French.", "original", "retry: 1"),
		"find-author", capability("Find who wrote a text.", "the-text", "schema: {type: object, properties: {person: {type: string}}}"),
		"greet", capability("Greet a person.", "person", "retry: 1"),
		"会议纪要", capability("整理会议记录，生成会议纪要。", "text", "retry: 1"),
		"翻译", capability("把中文翻译成英文。", "text", "retry: 1"),
		"translate-twice", "description: Translate into French.\nsteps: [{id: a, set: 1}]",
	)
	for _, c := range []struct {
		b     task
		name  string
		parts []string
	}{
		{task{Request: "Translating the letter, then summarize it and water the plants"}, "translate-summarise-flow", []string{
			"No agent wrote this.", `in order: translate, summarise. Nothing matches "water the plants".`,
			"required: [original]", `with: {original: "{{ input.original }}"}`, `with: {text: "{{ steps.translate.output }}"}`,
		}},
		{task{Request: "Find the author and greet them"}, "find-author-greet-flow", []string{`input["the-text"]`, "{{ steps.find_author.output.person }}"}},
		{task{Request: "先整理今天的会议纪要再翻译成英文"}, "会议纪要-翻译-flow", []string{"in order: 会议纪要, 翻译.", "{{ steps.step_1.output }}"}},
		{task{Document: documentOf("SKILL.md", "# Letters\n\nTake a short walk.\n1. Translate it into **French**.\n2. Write a short summary.\n")}, "translate-summarise-flow",
			[]string{"quote: 1. Translate it into **French**.", "quote: 2. Write a short summary."}},
	} {
		c.b.Matching = true
		p, err := review(t, d, c.b, "")
		if err != nil || p.Made != "matching" || p.Name != c.name {
			t.Errorf("%s: got %+v, %v", c.name, p, err)
		}
		assertContains(t, p.Summary+p.Source, c.parts...)
	}
	if _, err := review(t, d, task{Request: "Water the plants", Matching: true}, ""); err == nil || errs.IsRefusal(err) {
		t.Errorf("got %v, want an error that does not ask again", err)
	}
}

func TestExcerptKeepsNoHalfOfASecret(t *testing.T) {
	if got := excerpt("log in with sk-" + strings.Repeat("0", 80)); got != "log in with…" {
		t.Errorf("got %q", got)
	}
}
