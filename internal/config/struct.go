package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
)

// A structField is a struct field with a yaml tag. A string field may also list its choices, which are
// then taken in any letter case: `yaml:"process" oneof:"shared per_conversation"`. A []string field holds names,
// unless it is tagged `items:"patterns"` or `items:"arguments"`.
type structField struct {
	value    reflect.Value
	required bool
	choices  []string
	itemKind string
}

// fieldsOf returns the fields of the structs by key, those of embedded structs included.
func fieldsOf(structs ...reflect.Value) map[string]structField {
	fields := map[string]structField{}
	for _, v := range structs {
		for _, f := range reflect.VisibleFields(v.Type()) {
			if key, option, _ := strings.Cut(f.Tag.Get("yaml"), ","); key != "" && key != "-" {
				fields[key] = structField{v.FieldByIndex(f.Index), option == "required", strings.Fields(f.Tag.Get("oneof")), f.Tag.Get("items")}
			}
		}
	}
	return fields
}

// decodeStruct fills structs that share one map's keys between them, then lets each check itself.
func (d *decoder) decodeStruct(p property, structs ...reflect.Value) {
	if !d.expectKind(p, yamlfile.Map) {
		return
	}
	fields := fieldsOf(structs...)
	keys := slices.Collect(maps.Keys(fields))
	reported := map[string]bool{} // keys that are absent, and already the subject of a fault
	for _, e := range p.value.Entries {
		key := e.Key.Text
		if f, known := fields[key]; known {
			d.decodeField(propertyOf(e), f)
		} else if p.value != d.root || !strings.HasPrefix(key, "x-") { // Those only hold anchors.
			reported[yamlfile.Closest(key, keys)] = true
			d.reportUnknownKey(p, e.Key, keys)
		}
	}
	for key, f := range fields {
		if f.required && p.value.Get(key) == nil && !reported[key] {
			reported[key] = true
			d.addFault(p.key, "%s needs the key %q", p.name, key)
		}
	}
	for _, v := range structs {
		if checker, ok := v.Addr().Interface().(Checker); ok {
			d.runChecker(p, checker, reported)
		}
	}
}

func (d *decoder) reportUnknownKey(in property, key *yamlfile.Node, keys []string) {
	if strings.Contains(key.Text, "：") {
		d.addFault(key, `this key has a full-width colon (：); after a key, type ":" and a space`)
		return
	}
	// A mistyped colon makes a value part of its key, and that value may be a secret.
	word := key.Text
	if end := strings.IndexAny(word, ":= "); end >= 0 {
		word = word[:end] + "…"
	}
	d.addFault(key, "unknown key %q in %s; %s", word, in.name, yamlfile.Suggest(key.Text, keys))
}

// decodeField fills f. A key with nothing after it leaves the default.
func (d *decoder) decodeField(p property, f structField) {
	n := p.value
	d.fieldNodes[f.value.Addr().Interface()] = n
	if n.Kind != yamlfile.Null {
		d.decodeValue(p, f.value)
		if items, ok := f.value.Interface().([]string); ok {
			d.checkItems(p, f.itemKind, items)
		}
		if len(f.choices) > 0 {
			choice := f.value.Addr().Convert(reflect.TypeFor[*string]()).Interface().(*string)
			d.fieldNodes[choice] = n
			d.checkChoice(p.name, choice, f.choices...)
		}
	}
	if !f.required || !isEmpty(f.value) {
		return
	}
	switch {
	case !strings.Contains(n.Text, "${"):
		d.failValue(n, "%s must not be empty", p.name)
	case d.disabled:
		d.failed[n] = true
	default:
		d.failValue(n, "%s must not be empty, but %s is; give it a value in the environment or in %s", p.name, n.Text, d.dotEnvFile())
	}
}

func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.String, reflect.Slice, reflect.Map:
		return v.Len() == 0
	default:
		return false
	}
}

// runChecker places each of a Checker's faults at its key's value, or else at the entry.
// A key such as "tls.cert" reaches into a nested struct.
func (d *decoder) runChecker(p property, checker Checker, reported map[string]bool) {
	if d.disabled && slices.ContainsFunc(p.value.Entries, func(e yamlfile.Entry) bool { return d.failed[e.Value] }) {
		return // It would judge values that are not there.
	}
	checker.Check(func(key, problem string) {
		n := p.value
		for part := range strings.SplitSeq(key, ".") {
			n = n.Get(part)
		}
		if key != "" && !strings.HasPrefix(problem, key+" ") {
			problem = key + ": " + problem
		}
		switch {
		case d.failed[n] || n == nil && key != "" && reported[key]:
		case n == nil:
			d.addFault(p.key, "%s: %s", p.name, problem)
		default:
			d.addFault(n, "%s", problem)
		}
	})
}

// checkChoice checks an enumerated field, and gives it the letter case of its choice.
func (d *decoder) checkChoice(name string, field *string, choices ...string) {
	for _, choice := range choices {
		if strings.EqualFold(strings.TrimSpace(*field), choice) {
			*field = choice
			return
		}
	}
	if n := d.fieldNodes[field]; n != nil {
		d.failValue(n, "unknown %s %q; %s", name, n.Text, yamlfile.Suggest(*field, choices))
	}
}
