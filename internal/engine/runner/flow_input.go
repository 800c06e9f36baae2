package runner

import (
	"fmt"

	"errand/internal/core/flow"
	"errand/internal/core/run"
)

// InputFromText returns a flow's input for a message. A JSON object becomes the input, unless the flow accepts only
// text. Any other message becomes the input's text field.
func InputFromText(f *flow.Flow, text string) (any, error) {
	asText := map[string]any{"text": text}
	_, textErr := run.CheckInput(f, asText)
	data, jsonErr := flow.Decode([]byte(text))
	if object, ok := data.(map[string]any); ok && jsonErr == nil {
		if _, objectErr := run.CheckInput(f, object); objectErr == nil || textErr != nil {
			return object, nil
		}
	} else if textErr != nil {
		return nil, fmt.Errorf("%w; send its input as a message that is one JSON object", textErr)
	}
	return asText, nil
}
