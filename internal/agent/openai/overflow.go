package openai

import (
	"errors"
	"slices"
	"strings"

	"errand/internal/agent"
)

// errOverflow marks a refusal of a request that is too long for the model.
var errOverflow = errors.New("the request does not fit the model's context")

// overflowWords are how servers say so. The protocol has a code for it, but few of them use it.
var overflowWords = []string{
	"context_length", "context length", "context window", "context size", "context_size", "context limit", "maximum context",
	"maximum model length", "max_model_len", "prompt is too long", "input is too long", "too many tokens in", "input token count",
	"range of input length", "exceeded model token limit", "request_too_large",
}

func mentionsOverflow(body []byte) bool {
	text := strings.ToLower(string(body))
	return slices.ContainsFunc(overflowWords, func(words string) bool { return strings.Contains(text, words) })
}

func isOverflow(err error) bool { return errors.Is(err, errOverflow) }

// withoutOldest leaves out the oldest exchanges that make up a quarter of a history, and at least one.
func withoutOldest(history []agent.Exchange) []agent.Exchange {
	size := func(e agent.Exchange) int { return len(e.Prompt) + len(e.Answer) }
	total := 0
	for _, exchange := range history {
		total += size(exchange)
	}
	for dropped := 0; len(history) > 0 && dropped <= total/4; history = history[1:] {
		dropped += size(history[0])
	}
	return history
}
