package flow

import _ "embed" // for the schema

//go:embed format.schema.json
var formatSchema string

// FormatSchema returns a JSON Schema of the flow format, for editors. It describes only keys and types. Parse
// checks much more.
func FormatSchema() []byte { return []byte(formatSchema) }
