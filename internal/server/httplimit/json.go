package httplimit

import (
	"errors"
	"io"
	"net/http"

	"errand/internal/core/errs"
)

// maxDepth is how deeply the arrays and objects of a request may be nested.
const maxDepth = 256

// ReadJSON reads a request body that is about to be decoded as JSON, and returns it with its number of values.
// The count is limited because a decoder can allocate 100 bytes or more for a value of two bytes.
// The error is ErrSlowBody or a refusal. ReadJSON does not check the syntax.
func ReadJSON(r *http.Request, maxBytes int64, maxValues int) (body []byte, values int, err error) {
	body, err = io.ReadAll(io.LimitReader(r.Body, maxBytes+1))
	values, depth := MeasureJSON(body)
	switch {
	case errors.Is(err, ErrSlowBody):
	case err != nil:
		err = errs.Refuse(errs.ErrInvalid, "the request body did not arrive whole: %v", err)
	case int64(len(body)) > maxBytes:
		err = errs.Refuse(errs.ErrTooLarge, "the request is over the limit of %d MiB", maxBytes>>20)
	case values > maxValues:
		err = errs.Refuse(errs.ErrTooLarge, "the request is over the limit of %d JSON values; send bulk data as a file", maxValues)
	case depth > maxDepth:
		err = errs.Refuse(errs.ErrTooLarge, "the request's JSON is nested more than %d levels deep", maxDepth)
	}
	return body, values, err
}

// MeasureJSON returns the number of values in the arrays and objects of a JSON text, and their greatest depth.
// An empty array or object counts as holding one value.
func MeasureJSON(text []byte) (values, deepest int) {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == ',':
			values++
		case c == '[' || c == '{':
			values++
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return values, deepest
}
