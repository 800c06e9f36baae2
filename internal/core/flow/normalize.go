package flow

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"
)

// The limits of a Value's result.
const (
	// MaxValueSize is the maximum size in bytes. It is measured roughly as the size of the JSON.
	MaxValueSize = 16 << 20
	// MaxValueDepth is the maximum nesting of lists and objects.
	MaxValueDepth = 200
)

var errTooLarge = fmt.Errorf("the value is larger than %d MiB", MaxValueSize>>20)

// normalize converts an expr result to the types that Decode returns, so the value is the same after it is stored
// and loaded. It subtracts the value's size from bytesLeft, and copies only the parts that it changes.
func normalize(value any, bytesLeft *int, depth int) (data any, changed bool, err error) {
	if *bytesLeft -= 2; *bytesLeft < 0 {
		return nil, false, errTooLarge
	}
	if depth > MaxValueDepth {
		return nil, false, fmt.Errorf("the value is nested more than %d deep", MaxValueDepth)
	}
	switch v := value.(type) {
	case nil, bool, int:
		return value, false, nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, false, errors.New("the result is not a finite number; is there a division by zero?")
		}
		data = intIfWhole(v)
		return data, data != value, nil
	case string:
		if *bytesLeft -= len(v); *bytesLeft < 0 {
			return nil, false, errTooLarge
		}
		if !utf8.ValidString(v) {
			return string([]rune(v)), true, nil
		}
		return value, false, nil
	case []any:
		return normalizeList(v, bytesLeft, depth)
	case map[string]any:
		return normalizeObject(v, bytesLeft, depth)
	}
	if value, err = toGenericType(value); err != nil {
		return nil, false, err
	}
	data, _, err = normalize(value, bytesLeft, depth)
	return data, true, err
}

func normalizeList(list []any, bytesLeft *int, depth int) (any, bool, error) {
	if list == nil {
		return []any{}, true, nil
	}
	copied := false
	for i, item := range list {
		item, changed, err := normalize(item, bytesLeft, depth+1)
		if err != nil {
			return nil, false, err
		}
		if changed {
			if !copied {
				list, copied = slices.Clone(list), true
			}
			list[i] = item
		}
	}
	return list, copied, nil
}

func normalizeObject(object map[string]any, bytesLeft *int, depth int) (any, bool, error) {
	if object == nil {
		return map[string]any{}, true, nil
	}
	copied := false
	for key, item := range object {
		*bytesLeft -= len(key)
		item, changed, err := normalize(item, bytesLeft, depth+1)
		if err != nil {
			return nil, false, err
		}
		if changed {
			if !copied {
				object, copied = maps.Clone(object), true
			}
			object[key] = item
		}
	}
	return object, copied, nil
}

// toGenericType converts another type that expr's functions return, such as time.Time or []string, to a string, an
// int, a []any or a map[string]any. It does not convert nested values.
func toGenericType(value any) (any, error) {
	switch value := value.(type) {
	case time.Time:
		return value.Format(time.RFC3339Nano), nil
	case time.Duration:
		return value.String(), nil
	case []byte:
		return string(value), nil
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return int(v.Int()), nil
	case v.Kind() == reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = v.Index(i).Interface()
		}
		return list, nil
	case v.Kind() == reflect.Map:
		object := make(map[string]any, v.Len())
		for key, item := range v.Seq2() {
			name := Text(key.Interface())
			if _, taken := object[name]; taken {
				return nil, errors.New("two keys of an object read the same as text")
			}
			object[name] = item.Interface()
		}
		return object, nil
	}
	return nil, fmt.Errorf("a %T is not data", value)
}

// describeType returns the name of a value's type, for an error message.
func describeType(value any) string {
	switch reflect.ValueOf(value).Kind() {
	case reflect.Invalid:
		return "null"
	case reflect.Bool:
		return "a boolean"
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "a list"
	case reflect.Map:
		return "an object"
	case reflect.Struct:
		return "a date"
	}
	return "a number"
}
