package flow

import "reflect"

// The functions here price an operand in units of maxWork. Each gives up once it is past limit, so
// that a list which holds another many times over is refused as quickly as any.

// weight is the cost of going through all of a value.
func weight(value any, limit int) int { return weightAt(value, limit, 0) }

func weightAt(value any, limit, depth int) int {
	if depth > MaxValueDepth {
		return limit + 1
	}
	total := 1
	add := func(item any) bool {
		total += weightAt(item, limit-total, depth+1)
		return total <= limit
	}
	switch value := value.(type) {
	case nil, bool, int, float64:
	case string:
		total += len(value) / 8
	case []int:
		total += len(value)
	case []any:
		for _, item := range value {
			if !add(item) {
				break
			}
		}
	case map[string]any:
		for _, item := range value {
			if !add(item) {
				break
			}
		}
	default:
		if other, err := plain(value); err == nil {
			return weightAt(other, limit, depth)
		}
	}
	return total
}

// searchWeight is the cost of looking through a list, or up a key.
func searchWeight(value any, _ int) int {
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice {
		return 1 + v.Len()
	}
	return 1
}

// textWeight is the cost of counting characters; a list knows its length.
func textWeight(value any, _ int) int {
	text, _ := value.(string)
	return 1 + len(text)/8
}
