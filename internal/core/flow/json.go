package flow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"errand/internal/text/redact"
)

// Decode parses JSON. Whole numbers become ints, so that long ids keep all their digits and the % operator works.
// Empty input gives nil.
func Decode(raw []byte) (any, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var data any
	if err := decoder.Decode(&data); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(raw[decoder.InputOffset():])) > 0 {
		return nil, errors.New("more text follows the JSON value")
	}
	return convertNumbers(data)
}

// convertNumbers replaces each json.Number in data with an int or a float64, in place.
func convertNumbers(data any) (_ any, err error) {
	switch data := data.(type) {
	case json.Number:
		if whole, err := data.Int64(); err == nil {
			return int(whole), nil
		}
		number, err := data.Float64()
		if err != nil {
			return nil, fmt.Errorf("the number %s is out of range", redact.Truncate(string(data), 40))
		}
		return intIfWhole(number), nil
	case []any:
		for i, item := range data {
			if data[i], err = convertNumbers(item); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key, item := range data {
			if data[key], err = convertNumbers(item); err != nil {
				return nil, err
			}
		}
	}
	return data, nil
}

// intIfWhole converts a whole number to an int, as Decode does, so that storing a value keeps its type.
func intIfWhole(number float64) any {
	if number == math.Trunc(number) && math.Abs(number) < math.MaxInt {
		return int(number)
	}
	return number
}

// Encode returns data as compact JSON. It does not escape <, > or &.
func Encode(data any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(data); err != nil {
		return nil, fmt.Errorf("the value cannot be written as JSON: %w", err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

// Text formats data for use inside text. A string is unchanged, nil is empty, and other values become JSON.
func Text(data any) string {
	switch data := data.(type) {
	case nil:
		return ""
	case string:
		return data
	}
	raw, err := Encode(data)
	if err != nil {
		return fmt.Sprint(data)
	}
	return string(raw)
}

// typeOf returns the JSON Schema type of data.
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

// briefJSON returns the start of data's JSON, for an error message.
func briefJSON(data any) string {
	if text, ok := data.(string); ok {
		data = redact.Truncate(text, 64)
	}
	raw, err := Encode(data)
	if err != nil {
		return fmt.Sprintf("a %T", data)
	}
	return redact.Truncate(string(raw), 60)
}
