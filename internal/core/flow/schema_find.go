package flow

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// The limits of Find.
const (
	// MaxAnswerSize is the maximum size of an answer, in bytes.
	MaxAnswerSize = 4 << 20
	// MaxCandidates is how many objects and lists Find tries, starting from the end of the answer.
	MaxCandidates = 10_000
)

// Find extracts the value that matches the schema from an agent's answer. It tries the whole answer first, and
// then each piece of JSON in it, from last to first. If the schema wants a string, the plain text also counts. A
// copy of the schema never counts, because an agent may repeat its prompt. The error lists the mismatches of the
// best candidate. A nil Schema returns the answer unchanged.
func (s *Schema) Find(answer string) (any, error) {
	if s == nil {
		return answer, nil
	}
	found, err := s.searchAnswer(answer)
	if err != nil {
		return nil, err
	}
	return found.best, nil
}

// FindJSON is like Find, for an object or a list. It returns the JSON as written, so the keys keep their order.
func (s *Schema) FindJSON(answer string) (json.RawMessage, error) {
	found, err := s.searchAnswer(answer)
	if err != nil {
		return nil, err
	}
	return json.RawMessage(found.lastText), nil
}

func (s *Schema) searchAnswer(answer string) (*jsonSearch, error) {
	if len(answer) > MaxAnswerSize {
		return nil, fmt.Errorf("the answer is longer than %d MiB", MaxAnswerSize>>20)
	}
	answer = strings.TrimSpace(answer)
	own, _ := Decode(s.JSON)
	search := &jsonSearch{schema: s, shape: s.shape(), schemaData: own, budget: newBudget(), allowed: map[string]bool{}}
	for _, name := range []string{"null", "boolean", "integer", "number", "string", "array", "object"} {
		search.allowed[name] = search.shape.allows(name)
	}
	search.objectsOnly = search.shape.types() == nil && search.shape.properties() != nil
	if search.tryJSON(answer) {
		return search, nil
	}
	spans, broken := findJSONSpans(answer)
	if slices.ContainsFunc(spans[:min(len(spans), MaxCandidates)], search.tryJSON) || search.tryScalar(answer) {
		return search, nil
	}
	if search.budget.left < 0 {
		return nil, errSchemaTooMuchWork
	}
	if len(spans) > MaxCandidates {
		return nil, fmt.Errorf("the answer holds over %d pieces of JSON; give just one", MaxCandidates)
	}
	if len(broken) > search.bestLength {
		if _, err := Decode([]byte(broken)); err != nil {
			return nil, fmt.Errorf("the JSON in the answer is not valid: %w", err)
		}
	}
	if search.bestLength == 0 {
		return nil, errors.New("no JSON was found in the answer")
	}
	return nil, s.Check(search.best)
}

// A jsonSearch tracks the best candidate in an answer. That is the candidate that matches the schema, or else the
// longest candidate with the right type.
type jsonSearch struct {
	schema     *Schema
	shape      shape
	schemaData any             // The decoded schema, to recognize a copy of it.
	budget     *budget         // All candidates share one budget.
	allowed    map[string]bool // The JSON types that the schema allows.
	// objectsOnly is true if the schema has properties but no type. Such a schema would otherwise match any list,
	// even the [1] of a footnote.
	objectsOnly bool

	best             any
	bestLength       int
	bestHasRightType bool
	// lastText is the most recent argument of tryJSON.
	lastText string
}

func (s *jsonSearch) tryJSON(text string) bool {
	s.lastText = text
	data, err := Decode([]byte(text))
	return text != "" && err == nil && !reflect.DeepEqual(data, s.schemaData) && s.tryValue(data, len(text))
}

func (s *jsonSearch) tryValue(data any, length int) bool {
	if s.objectsOnly && typeOf(data) != "object" {
		return false
	}
	fits, typed := s.schema.validate(s.schema.compiled, data, s.budget) == nil, s.allowed[typeOf(data)]
	if fits || typed && !s.bestHasRightType || typed == s.bestHasRightType && length > s.bestLength {
		s.best, s.bestLength, s.bestHasRightType = data, length, typed
	}
	return fits
}

// tryScalar looks for a value without brackets: in the last code fence, as the whole answer, or on the last line.
func (s *jsonSearch) tryScalar(answer string) bool {
	if !s.shape.allows("string", "number", "integer", "boolean", "null") {
		return false
	}
	var fenced string
	if parts := strings.Split(answer, "```"); len(parts) >= 3 {
		_, body, _ := strings.Cut(parts[len(parts)-2], "\n")
		fenced = strings.TrimSpace(body)
	}
	listed := s.shape.hasEnum()
	wantsText := listed || s.shape.types() != nil && s.shape.allows("string")
	if s.tryJSON(fenced) || wantsText && answer != "" && s.tryValue(answer, len(answer)) {
		return true
	}
	lastLine := strings.Trim(answer[strings.LastIndexByte(answer, '\n')+1:], " \t*`.")
	return s.tryJSON(lastLine) || listed && (s.tryValue(fenced, 0) || s.tryValue(lastLine, 0)) ||
		s.shape.types() != nil && s.shape.allows("boolean") && s.tryJSON(strings.ToLower(lastLine))
}

// findJSONSpans returns the outermost parts of text that look like JSON objects or arrays, last first. It also
// returns the longest part that starts like an object but is invalid. It reads each byte at most twice.
func findJSONSpans(text string) (spans []string, broken string) {
	for at := 0; ; {
		skip := strings.IndexAny(text[at:], "{[")
		if skip < 0 {
			slices.Reverse(spans)
			return spans, broken
		}
		rest := text[at+skip:]
		end, resume, closed := scanBrackets(rest)
		if closed {
			spans = append(spans, rest[:end])
		}
		if end > len(broken) && rest[0] == '{' && strings.Contains(rest[:end], `":`) && (!closed || !json.Valid([]byte(rest[:end]))) {
			broken = rest[:min(end+1, len(rest))]
		}
		at += skip + resume
	}
}

// scanBrackets scans JSON tokens until the opening bracket is closed, or until a character that is not JSON. In
// the second case, resume points inside the last string, because its quotes may have been part of the prose.
func scanBrackets(text string) (end, resume int, closed bool) {
	depth := 0
	for ; end < len(text); end++ {
		switch c := text[end]; {
		case c == '{' || c == '[':
			depth, resume = depth+1, 0
		case c == '}' || c == ']':
			depth, resume = depth-1, 0
			if depth == 0 {
				return end + 1, end + 1, true
			}
		case c == '"':
			resume = end + 1
			for end++; end < len(text) && text[end] != '"'; end++ {
				switch text[end] {
				case '\n':
					return end, resume, false
				case '\\':
					end++
				}
			}
		case strings.IndexByte(" \t\r\n,:0123456789+-.Eaeflnrstu", c) < 0:
			return end, cmp.Or(resume, end), false
		}
	}
	return len(text), cmp.Or(resume, len(text)), false
}
