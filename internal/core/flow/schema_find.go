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
	// MaxAnswerSize is the longest answer, in bytes.
	MaxAnswerSize = 4 << 20
	// MaxCandidates is how many separate objects and lists are tried, from the answer's end.
	MaxCandidates = 10_000
)

// Find returns the value in an agent's answer that fits the schema: the whole text, or else the
// last JSON in a fence or among prose. Where the schema wants a string the bare text counts too.
// A copy of the schema never does, since an agent may repeat its prompt. The error gives the
// mismatches of the likeliest candidate. A nil Schema takes the answer as it is.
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

// FindJSON is Find for a schema of an object or a list. It returns the JSON as the agent wrote it,
// with its keys in their order.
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

// A jsonSearch remembers the candidate that fits or, failing that, the likeliest: the longest of those
// that have the right type.
type jsonSearch struct {
	schema     *Schema
	shape      shape
	schemaData any             // the schema as data
	budget     *budget         // shared by all candidates
	allowed    map[string]bool // the JSON types that could fit
	// objectsOnly is for a schema with properties and no type, which even a footnote's [1] would fit.
	objectsOnly bool

	best             any
	bestLength       int
	bestHasRightType bool
	// lastText is the text that was last tried as JSON.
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

// tryScalar tries the places where a value with no brackets may stand.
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

// findJSONSpans returns the outermost stretches of text that look like a JSON object or array, last
// first, and the longest stretch that begins like an object and is not one. It reads each byte at
// most twice.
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

// scanBrackets reads JSON's tokens until the opening bracket closes or something else turns up. In
// that case the search resumes inside the last string, whose quotes may have belonged to prose.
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
