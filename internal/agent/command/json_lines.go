package command

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"errand/internal/agent"
)

// A dialect parses one JSON line into events. It ignores unknown lines and fields.
type dialect func(t *transcript, line []byte)

// dialects holds the dialects by name.
var dialects = map[string]dialect{
	"opencode": parseOpenCode,
	"gemini":   parseGemini,
	"codex":    parseCodex,
	"claude":   parseClaude,
	"qwen":     parseClaude, // Qwen Code is a fork of Gemini CLI, but prints Claude's lines.
}

// detectDialect returns the dialect that a line belongs to, or nil if the line does not identify a dialect.
func detectDialect(line []byte) dialect {
	var shape struct {
		Type, Subtype, Status string
		OpenCodeSession       string `json:"sessionID"`
	}
	_ = json.Unmarshal(line, &shape)
	switch family, _, dotted := strings.Cut(shape.Type, "."); {
	case shape.Type != "" && shape.OpenCodeSession != "":
		return parseOpenCode
	case dotted && (family == "thread" || family == "turn" || family == "item"):
		return parseCodex
	case shape.Type == "init", shape.Type == "result" && shape.Status != "":
		return parseGemini
	case shape.Type == "system", shape.Type == "assistant", shape.Type == "result" && shape.Subtype != "":
		return parseClaude
	}
	return nil
}

// jsonLines parses output that has one JSON object on each line.
type jsonLines struct {
	transcript
	dialect     dialect
	partial     []byte // an incomplete line; max_output limits its size
	parsed      bool   // the dialect has parsed at least one line
	otherOutput string // the first lines that were not JSON of a known dialect
}

func (j *jsonLines) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		j.partial = append(j.partial, line...)
		if line[len(line)-1] == '\n' {
			j.read(j.partial)
			j.partial = j.partial[:0]
		}
	}
	return len(data), nil
}

func (j *jsonLines) read(line []byte) {
	if j.dialect == nil {
		j.dialect = detectDialect(line)
	}
	if j.dialect != nil && bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
		j.parsed = true
		j.dialect(&j.transcript, line)
	} else if len(j.otherOutput) < agent.MaxQuote {
		j.otherOutput = agent.Truncate(j.otherOutput + string(line))
	}
}

func (j *jsonLines) end() outputResult {
	j.read(j.partial)
	switch otherOutput := strings.TrimSpace(j.otherOutput); {
	case j.parsed:
		return outputResult{unfinished: !j.finished, failure: j.failure}
	case otherOutput == "":
		return outputResult{failure: "it printed nothing"}
	default:
		return outputResult{failure: fmt.Sprintf("it printed no JSON lines of a known kind; check its arguments, or set output: %s\nIt printed: %q", Text, otherOutput)}
	}
}
