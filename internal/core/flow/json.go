package flow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"
)

// Decode turns JSON into data. Whole numbers become ints, so that ids keep their digits and the
// remainder operator works. Empty input is nil.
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

func convertNumbers(data any) (_ any, err error) {
	switch data := data.(type) {
	case json.Number:
		if whole, err := data.Int64(); err == nil {
			return int(whole), nil
		}
		number, err := data.Float64()
		if err != nil {
			return nil, fmt.Errorf("the number %s is out of range", truncate(string(data), 40))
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

// intIfWhole returns a whole number as an int, which is how it would come back from storage.
func intIfWhole(number float64) any {
	if number == math.Trunc(number) && math.Abs(number) < math.MaxInt {
		return int(number)
	}
	return number
}

// Encode turns data into compact JSON, with <, > and & left as they are.
func Encode(data any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(data); err != nil {
		return nil, fmt.Errorf("the value cannot be written as JSON: %w", err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

// Text returns data as it reads inside text: a string as it is, nil as nothing, the rest as JSON.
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

// briefJSON returns the start of data as JSON, for a message.
func briefJSON(data any) string {
	if text, ok := data.(string); ok {
		data = truncate(text, 64)
	}
	raw, err := Encode(data)
	if err != nil {
		return fmt.Sprintf("a %T", data)
	}
	return truncate(string(raw), 60)
}

// truncate shortens text to about limit bytes, and shows where it did.
func truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}
