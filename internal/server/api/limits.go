package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
	"errand/internal/server/httplimit"
	"errand/internal/storage/store"
)

const (
	// maxBody is the size limit of a request, in bytes. It leaves room for the escapes in the largest input.
	maxBody = 16 << 20
	// maxValues limits the JSON values that huma validates, because huma builds an error for each wrong value.
	// maxLargeValues applies to a field that takes any JSON, such as a flow's input.
	maxValues      = 10_000
	maxLargeValues = 1_000_000

	// maxFaultText and maxFaultList limit one fault's location or message, and a problem's list of faults, in bytes.
	maxFaultText = 500
	maxFaultList = 6 << 10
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

// problemOf converts a handler's error into an error response.
// hints tell a person how to find a valid id.
var hints = map[error]string{
	store.ErrNoRun:      "`errand runs` lists them",
	store.ErrNoQuestion: "`errand questions` lists the open ones",
	store.ErrNoDelivery: "`errand deliveries` lists them",
}

func problemOf(err error) error {
	for kind, hint := range hints {
		if errors.Is(err, kind) {
			err = fmt.Errorf("%w; %s", err, hint)
		}
	}
	faults, ok := errors.AsType[yamlfile.Faults](err)
	if !ok {
		return huma.NewError(httplimit.Status(err), err.Error())
	}
	details := make([]error, len(faults))
	for i, f := range faults {
		details[i] = &huma.ErrorDetail{Location: fmt.Sprintf("%s:%d:%d", f.File, f.Line, f.Column), Message: f.Problem}
	}
	return huma.Error422UnprocessableEntity("the file has faults", details...)
}

// shortenProblem is the huma.Transformer that bounds an error response. It drops the values, because huma
// repeats the whole object for each wrong key in it.
func shortenProblem(_ huma.Context, _ string, response any) (any, error) {
	problem, ok := response.(*huma.ErrorModel)
	if !ok {
		return response, nil
	}
	problem.Detail = httplimit.Shorten(problem.Detail, httplimit.MaxMessage)
	size := 0
	for i, fault := range problem.Errors {
		if size > maxFaultList {
			problem.Detail += fmt.Sprintf("; only the first %d of %d are listed", i, len(problem.Errors))
			problem.Errors = problem.Errors[:i]
			break
		}
		*fault = huma.ErrorDetail{Location: httplimit.Shorten(fault.Location, maxFaultText), Message: httplimit.Shorten(fault.Message, maxFaultText)}
		encoded, _ := json.Marshal(fault) // Strings always encode.
		size += len(encoded)
	}
	return problem, nil
}
