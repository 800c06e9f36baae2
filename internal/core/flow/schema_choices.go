package flow

import "slices"

// Choices returns the values that a person can pick from: those of an enum, or true and false. multiple means
// that the schema takes a list of them. It returns nothing for any other schema.
func (s *Schema) Choices() (values []any, multiple bool) {
	want := s.shape()
	if multiple = slices.Equal(want.types(), []string{"array"}); multiple {
		want = want.item()
	}
	for _, schema := range want {
		if schema.Enum != nil {
			text, _ := Encode(schema.Enum.Values) // They were decoded from JSON, with numbers of another type.
			decoded, _ := Decode(text)
			values, _ = decoded.([]any)
			return values, multiple
		}
	}
	if !multiple && slices.Equal(want.types(), []string{"boolean"}) {
		return []any{true, false}, false
	}
	return nil, false
}
