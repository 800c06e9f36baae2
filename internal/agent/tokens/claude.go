package tokens

import "errand/internal/core/trace"

// Claude is the usage of a request or of a result, in the JSON lines of Claude Code and Qwen Code.
type Claude struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
	// Total comes only from Qwen Code, whose Input includes the cached tokens.
	Total int64 `json:"total_tokens"`
}

// Usage converts the counts.
func (c Claude) Usage() trace.Usage {
	if c.Total > 0 {
		return FromTotal(c.Input, c.Output, c.Total)
	}
	return trace.Usage{InputTokens: c.Input + c.CacheRead + c.CacheWrite, OutputTokens: c.Output}
}

// ClaudeModels is what a session of Claude Code has used since it began, by model. Unlike the usage of a
// result, it includes sub-agents, compaction and titles.
type ClaudeModels map[string]struct {
	Input      int64   `json:"inputTokens"`
	CacheRead  int64   `json:"cacheReadInputTokens"`
	CacheWrite int64   `json:"cacheCreationInputTokens"`
	Output     int64   `json:"outputTokens"`
	Cost       float64 `json:"costUSD"`
}

// Usage adds up the models.
func (models ClaudeModels) Usage() (sum trace.Usage) {
	for _, m := range models {
		sum = sum.Plus(trace.Usage{InputTokens: m.Input + m.CacheRead + m.CacheWrite, OutputTokens: m.Output, CostUSD: m.Cost})
	}
	return sum
}
