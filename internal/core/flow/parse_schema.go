package flow

import (
	_ "embed" // for the schema
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"errand/internal/config/yamlfile"
)

// The JSON Schema keywords, grouped by their values: subschemas, maps of subschemas, and other data.
const (
	schemaKeywords = "items additionalItems additionalProperties contains contentSchema propertyNames not if then else " +
		"unevaluatedItems unevaluatedProperties allOf anyOf oneOf prefixItems"
	schemaMapKeywords = "properties patternProperties dependentSchemas definitions $defs"
	plainKeywords     = "type enum const required default title description examples format pattern minimum maximum " +
		"exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems minContains " +
		"maxContains minProperties maxProperties dependentRequired dependencies deprecated readOnly writeOnly " +
		"contentEncoding contentMediaType $schema $id $ref $anchor $dynamicRef $dynamicAnchor $comment"
)

// parseSchema parses and compiles a JSON Schema. It returns nil if the schema cannot be compiled.
func (p *parser) parseSchema(n *node, key string) *Schema {
	if p.stopped || !p.expectKind(n, yamlfile.Map, key) {
		return nil
	}
	raw := p.appendJSON(nil, n)
	if schema := p.schemas[string(raw)]; schema != nil {
		return schema
	}
	if len(raw) > MaxSchemaSize {
		p.addFault(n, "this schema is larger than the limit of %d KiB", MaxSchemaSize>>10)
		return nil
	}
	p.checkKeywords(n, strings.Fields(schemaKeywords+" "+schemaMapKeywords+" "+plainKeywords))
	schema, err := compileSchema(raw, p.compiler.budget)
	if err != nil {
		p.reportSchemaError(n, err)
	}
	p.schemas[string(raw)] = schema
	return schema
}

// checkKeywords rejects unknown keywords, because JSON Schema would silently ignore a misspelled keyword.
func (p *parser) checkKeywords(n *node, known []string) {
	for _, item := range n.Items {
		p.checkKeywords(item, known)
	}
	for _, entry := range n.Entries {
		switch key := entry.Key.Text; {
		case slices.Contains(strings.Fields(schemaKeywords), key):
			p.checkKeywords(entry.Value, known)
		case slices.Contains(strings.Fields(schemaMapKeywords), key):
			for _, inner := range entry.Value.Entries {
				p.checkKeywords(inner.Value, known)
			}
		case !slices.Contains(known, key) && !strings.HasPrefix(key, "x-") && !p.stopped:
			advice := suggestClosest(key, known)
			if advice == "" {
				advice = "; fields go under properties, and a keyword of your own starts with x-"
			}
			p.addFault(entry.Key, "%q is not a JSON Schema keyword%s", key, advice)
		}
	}
}

// reportSchemaError converts a compile error into faults at the invalid parts of schema n.
func (p *parser) reportSchemaError(n *node, err error) {
	if _, outside := errors.AsType[*jsonschema.LoadURLError](err); outside {
		p.addFault(n, "invalid schema: it may refer to nothing outside itself")
		return
	}
	var invalid *jsonschema.ValidationError
	if meta, ok := errors.AsType[*jsonschema.SchemaValidationError](err); !ok || !errors.As(meta.Err, &invalid) {
		p.addFault(n, "invalid schema: %s", strings.ReplaceAll(err.Error(), schemaLocation, ""))
		return
	}
	for _, m := range appendMismatches(nil, invalid) {
		at := n
		for _, part := range m.path {
			if i, err := strconv.Atoi(part); err == nil && i >= 0 && i < len(at.Items) {
				at = at.Items[i]
			} else if inner := at.Get(part); inner != nil {
				at = inner
			}
		}
		if len(m.path) > 0 && m.path[len(m.path)-1] == "type" && at.Kind == yamlfile.Scalar {
			m.problem = "cannot be " + strconv.Quote(at.Text) +
				suggestOrList(at.Text, []string{"object", "array", "string", "integer", "number", "boolean", "null"})
		}
		p.addFault(at, "invalid schema: %s", m)
	}
}

// appendJSON appends n to out as JSON. It keeps the order of keys, because forms and agents follow that order.
func (p *parser) appendJSON(out []byte, n *node) []byte {
	switch n.Kind {
	case yamlfile.List:
		out = append(out, '[')
		for i, item := range n.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = p.appendJSON(out, item)
		}
		return append(out, ']')
	case yamlfile.Map:
		out = append(out, '{')
		for i, entry := range n.Entries {
			if i > 0 {
				out = append(out, ',')
			}
			key, _ := Encode(entry.Key.Text)
			out = p.appendJSON(append(append(out, key...), ':'), entry.Value)
		}
		return append(out, '}')
	}
	value, _ := Encode(p.parseScalar(n)) // parseScalar never returns NaN or infinity.
	return append(out, value...)
}

//go:embed format.schema.json
var formatSchema string

// FormatSchema returns a JSON Schema of the flow format's keys and types, for editors. Load checks much more.
func FormatSchema() []byte { return []byte(formatSchema) }
