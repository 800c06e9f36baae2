package chat

import (
	"regexp"
	"strings"
)

// field matches the start of a KEY=VALUE pair, with all of its value if that is in quotes.
var field = regexp.MustCompile(`(?:^|[\s\p{Zs}])([\pL_][\pL\pN_-]*)[=＝](?:"([^"]*)"|'([^']*)'|“([^“”]*)”)?`)

// parseFields reads KEY=VALUE pairs. A value is in quotes, or runs up to the next pair. Text that
// comes before any pair is the field "text".
func parseFields(args string) map[string]string {
	fields := map[string]string{}
	key, quoted, from := "text", "", 0
	finish := func(to int) {
		value := quoted + strings.TrimRight(args[from:to], " \t\r\n")
		if quoted == "" {
			value = strings.TrimSpace(value)
		}
		if from > 0 || value != "" {
			fields[key] = value
		}
	}
	for _, at := range field.FindAllStringSubmatchIndex(args, -1) {
		finish(at[0])
		key, quoted, from = args[at[2]:at[3]], string(field.ExpandString(nil, "$2$3$4", args, at)), at[1]
	}
	finish(len(args))
	return fields
}
