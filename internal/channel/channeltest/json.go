package channeltest

import (
	"encoding/json"
	"strings"
)

// DecodeStrict parses JSON for a fake, and reports whether it is valid and has no unknown field.
func DecodeStrict(text string, value any) bool {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(value) == nil
}
