package acp_test

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
)

func TestFormsAreAskedOneFieldAtATime(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	const three = `"properties": {
		"size": {"type": "string", "title": "Size", "enum": ["s", "l"], "enumNames": ["Small", "Large"]},
		"count": {"type": "integer", "title": "Count", "description": "How many?"},
		"extras": {"type": "array", "items": {"enum": ["a", "b"]}}}`
	const size, count = "Order?\n\n(1/3) Size [Small Large]", "|(2/3) Count: How many? []"
	pick := func(choices ...int) agent.Answer { return agent.Answer{Choices: choices} }
	declined := agent.Answer{Declined: true}
	for _, test := range []struct {
		schema        string
		answers       []agent.Answer
		asked, result string
	}{
		{
			three, []agent.Answer{pick(1), {Text: "many"}, {Text: " 3"}, pick(1, 0)},
			size + count + "|(2/3) Count: How many? (integer) []|(3/3) extras [a b]", `accept{"count":3,"extras":["b","a"],"size":"l"}`,
		},
		{three, []agent.Answer{pick(0), declined}, size + count, `accept{"size":"s"}`},
		{three + `, "required": ["extras"]`, []agent.Answer{pick(0), declined}, size + count, "decline"},
		{three, []agent.Answer{declined}, size, "decline"},
		{`"properties": {}`, []agent.Answer{pick(0)}, "Order? [Yes No]", "accept{}"},
		{`"properties": {}`, []agent.Answer{pick(1)}, "Order? [Yes No]", "decline"},
		{`"properties": {"key": {"type": "string", "_meta": {"codex": {"isSecret": true}}}}`, nil, "", "decline"},
	} {
		var asked []string
		host := &agenttest.Host{OnAsk: func(_ context.Context, q agent.Question) agent.Answer {
			labels := []string{}
			for _, choice := range q.Choices {
				labels = append(labels, choice.Label)
			}
			asked = append(asked, fmt.Sprint(q.Text, " ", labels))
			return test.answers[len(asked)-1]
		}}
		err := c.run(t.Context(), host, fmt.Sprintf("@@form Order? %q", "{"+test.schema+"}"))
		if got := strings.Join(asked, "|"); err != nil || got != test.asked || host.Text() != test.result {
			t.Errorf("asked %q, and answered %s; want %q and %s: %v", got, host.Text(), test.asked, test.result, err)
		}
	}
}

func TestANewMessageIDStartsAMessage(t *testing.T) {
	t.Parallel()
	var got []agent.Event
	host := &agenttest.Host{OnEvent: func(event agent.Event) {
		switch event.(type) {
		case agent.Text, agent.MessageStarted:
			got = append(got, event)
		}
	}}
	err := newChat(t, newAgent(t, fakeSettings()), "a").run(t.Context(), host, "@@message 1 a @@message 1 b @@message 2 c")
	if want := []agent.Event{agent.Text("a"), agent.Text("b"), agent.MessageStarted{}, agent.Text("c")}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}
