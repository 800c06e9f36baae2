package openai

import (
	"encoding/json"

	"errand/internal/agent/tokens"
	"errand/internal/core/trace"
)

// usage has the counts of both APIs. A chat completion has Prompt and Completion, and a response Input and Output.
type usage struct {
	Prompt        int64      `json:"prompt_tokens"`
	Completion    int64      `json:"completion_tokens"`
	Input         int64      `json:"input_tokens"`
	Output        int64      `json:"output_tokens"`
	Total         int64      `json:"total_tokens"`
	PromptDetails cacheUsage `json:"prompt_tokens_details"`
	InputDetails  cacheUsage `json:"input_tokens_details"`
	// Cost is a number of US dollars from OpenRouter. Other servers send an object here.
	Cost json.RawMessage `json:"cost"`
}

type cacheUsage struct {
	Read    int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

func (u usage) convert() trace.Usage {
	used := tokens.FromTotal(max(u.Prompt, u.Input), max(u.Completion, u.Output), u.Total)
	used.CachedTokens, used.CacheWriteTokens = max(u.PromptDetails.Read, u.InputDetails.Read), max(u.PromptDetails.Written, u.InputDetails.Written)
	if u.Cost != nil {
		_ = json.Unmarshal(u.Cost, &used.CostUSD) // Anything but a number is ignored.
	}
	return used
}
