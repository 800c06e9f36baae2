package api

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"errand/internal/core/errs"
	"errand/internal/server/httplimit"
)

const (
	// maxBody is the size limit of a request, in bytes. It leaves room for the escapes in the largest input.
	maxBody = 16 << 20
	// maxValues limits the JSON values that huma validates, because huma builds an error for each wrong value.
	// maxLargeValues applies to a field that takes any JSON, such as a flow's input.
	maxValues      = 10_000
	maxLargeValues = 1_000_000
)

// largeFieldKey is the key in an operation's metadata that allowLargeField sets.
const largeFieldKey = "largeField"

// allowLargeField lets one field of an operation's body have up to maxLargeValues. The field is input or answer.
func allowLargeField(name string) func(*huma.Operation) {
	return func(o *huma.Operation) { o.Metadata = map[string]any{largeFieldKey: name} }
}

// limitBody is the middleware that refuses an oversized JSON body before huma decodes it.
func limitBody(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	body, values, err := httplimit.ReadJSON(r, maxBody, maxLargeValues)
	if err == nil && values > maxValues && values-countLargeField(body, ctx.Operation()) > maxValues {
		err = errs.Refuse(errs.ErrTooLarge, "the request is over the limit of %d JSON values outside a flow's input or an answer", maxValues)
	}
	if err != nil {
		httplimit.WriteProblem(w, httplimit.Status(err), err.Error())
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	next(ctx)
}

// countLargeField returns the number of JSON values in the field that allowLargeField has named.
func countLargeField(body []byte, o *huma.Operation) (values int) {
	var fields struct{ Input, Answer json.RawMessage }
	_ = json.Unmarshal(body, &fields) // Broken JSON has no such field.
	switch o.Metadata[largeFieldKey] {
	case "input":
		values, _ = httplimit.MeasureJSON(fields.Input)
	case "answer":
		values, _ = httplimit.MeasureJSON(fields.Answer)
	}
	return values
}
