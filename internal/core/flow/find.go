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
	found, err := s.search(answer)
	if err != nil {
		return nil, err
	}
	return found.best, nil
}

// FindJSON is Find for a schema of an object or a list. It returns the JSON as the agent wrote it,
// with its keys in their order.
func (s *Schema) FindJSON(answer string) (json.RawMessage, error) {
	found, err := s.search(answer)
	if err != nil {
		return nil, err
	}
	return json.RawMessage(found.latest), nil
}

func (s *Schema) search(answer string) (*search, error) {
	if len(answer) > MaxAnswerSize {
		return nil, fmt.Errorf("the answer is longer than %d MiB", MaxAnswerSize>>20)
	}
	answer = strings.TrimSpace(strings.TrimPrefix(answer, "\uFEFF"))
	own, _ := Decode(s.JSON)
	search := &search{schema: s, shape: s.shape(), own: own, budget: newBudget(), allowed: map[string]bool{}}
	for _, name := range []string{"null", "boolean", "integer", "number", "string", "array", "object"} {
		search.allowed[name] = search.shape.allows(name)
	}
	search.objectsOnly = search.shape.types() == nil && search.shape.properties() != nil
	if search.json(answer) {
		return search, nil
	}
	spans, broken := bracketed(answer)
	if slices.ContainsFunc(spans[:min(len(spans), MaxCandidates)], search.json) || search.scalar(answer) {
		return search, nil
	}
	if search.budget.left < 0 {
		return nil, errSchemaTooMuchWork
	}
	if len(spans) > MaxCandidates {
		return nil, fmt.Errorf("the answer holds over %d pieces of JSON; give just one", MaxCandidates)
	}
	if len(broken) > search.length {
		if _, err := Decode([]byte(broken)); err != nil {
			return nil, fmt.Errorf("the JSON in the answer is not valid: %w", err)
		}
	}
	if search.length == 0 {
		return nil, errors.New("no JSON was found in the answer")
	}
	return nil, s.Check(search.best)
}

// A search remembers the candidate that fits or, failing that, the likeliest: the longest of those
// that have the right type.
type search struct {
	schema  *Schema
	shape   shape
	own     any             // the schema as data
	budget  *budget         // shared by all candidates
	allowed map[string]bool // the JSON types that could fit
	// objectsOnly is for a schema with properties and no type, which even a footnote's [1] would fit.
	objectsOnly bool

	best   any
	length int
	typed  bool
	// latest is the text that was last tried as JSON.
	latest string
}

func (s *search) json(text string) bool {
	s.latest = text
	data, err := Decode([]byte(text))
	return text != "" && err == nil && !reflect.DeepEqual(data, s.own) && s.try(data, len(text))
}

func (s *search) try(data any, length int) bool {
	if s.objectsOnly && typeOf(data) != "object" {
		return false
	}
	fits, typed := s.schema.validate(s.schema.compiled, data, s.budget) == nil, s.allowed[typeOf(data)]
	if fits || typed && !s.typed || typed == s.typed && length > s.length {
		s.best, s.length, s.typed = data, length, typed
	}
	return fits
}

// scalar tries the places where a value with no brackets may stand.
func (s *search) scalar(answer string) bool {
	if !s.shape.allows("string", "number", "integer", "boolean", "null") {
		return false
	}
	var fenced string
	if parts := strings.Split(answer, "```"); len(parts) >= 3 {
		_, body, _ := strings.Cut(parts[len(parts)-2], "\n")
		fenced = strings.TrimSpace(body)
	}
	listed := s.shape.lists()
	wantsText := listed || s.shape.types() != nil && s.shape.allows("string")
	if s.json(fenced) || wantsText && answer != "" && s.try(answer, len(answer)) {
		return true
	}
	lastLine := strings.Trim(answer[strings.LastIndexByte(answer, '\n')+1:], " \t*`.")
	return s.json(lastLine) || listed && (s.try(fenced, 0) || s.try(lastLine, 0)) ||
		s.shape.types() != nil && s.shape.allows("boolean") && s.json(strings.ToLower(lastLine))
}

// bracketed returns the outermost stretches of text that look like a JSON object or array, last
// first, and the longest stretch that begins like an object and is not one. It reads each byte at
// most twice.
func bracketed(text string) (spans []string, broken string) {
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
			if depth, resume = depth-1, 0; depth == 0 {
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

// typeOf names data's JSON type.
func typeOf(data any) string {
	switch data.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case int:
		return "integer"
	case float64:
		return "number"
	case string:
		return "string"
	case []any:
		return "array"
	}
	return "object"
}
