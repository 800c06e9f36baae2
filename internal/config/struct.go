package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
)

// A structField is a struct field with a yaml tag. A string field may list its valid values, which match in any
// letter case: `yaml:"process" oneof:"shared per_conversation"`. A []string field holds names, unless it has the
// tag `items:"patterns"` or `items:"arguments"`.
type structField struct {
	value    reflect.Value
	required bool
	choices  []string
	itemKind string
}

// fieldsOf returns the structs' fields by YAML key, including the fields of embedded structs.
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

// decodeStruct decodes one YAML map into one or more structs, and then checks each struct that is a Checker.
func (d *decoder) decodeStruct(p property, structs ...reflect.Value) {
	if !d.expectKind(p, yamlfile.Map) {
		return
	}
	fields := fieldsOf(structs...)
	keys := slices.Collect(maps.Keys(fields))
	reported := map[string]bool{} // Missing keys that already have a fault.
	for _, e := range p.value.Entries {
		key := e.Key.Text
		if f, known := fields[key]; known {
			d.decodeField(propertyOf(e), f)
		} else if p.value != d.root || !strings.HasPrefix(key, "x-") { // Top-level x- keys only hold anchors.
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
	// After a mistyped colon, the value is part of the key. The value may be a secret, so cut it off.
	word := key.Text
	if end := strings.IndexAny(word, ":= "); end >= 0 {
		word = word[:end] + "…"
	}
	d.addFault(key, "unknown key %q in %s; %s", word, in.name, yamlfile.Suggest(key.Text, keys))
}

// decodeField decodes p into f. A key with no value keeps the default.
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
	return slices.Contains([]reflect.Kind{reflect.String, reflect.Slice, reflect.Map}, v.Kind()) && v.Len() == 0
}

// runChecker calls a Checker, and reports each problem at the key's value. If the key is missing, it reports the
// problem at p. A key such as "tls.cert" refers to a nested struct.
func (d *decoder) runChecker(p property, checker Checker, reported map[string]bool) {
	if d.disabled && slices.ContainsFunc(p.value.Entries, func(e yamlfile.Entry) bool { return d.failed[e.Value] }) {
		return // The Checker would complain about values whose variables are not set.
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

// checkChoice checks that field is one of the choices, ignoring case. It sets field to that choice's spelling.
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

// decodeByKind decodes an agent's or a channel's shared keys into common, and returns its kind's own settings.
func (d *decoder) decodeByKind(p property, common any, kind *string, kinds map[string]func() any) (settings any) {
	if !d.expectKind(p, yamlfile.Map) {
		return nil
	}
	names := slices.Sorted(maps.Keys(kinds))
	if n := p.value.Get("kind"); n.IsNull() {
		d.addFault(p.key, `%s needs the key "kind"; %s`, p.name, yamlfile.Suggest("", names))
	} else {
		d.decodeField(property{"kind", n, n}, structField{value: reflect.ValueOf(kind).Elem(), required: true})
		d.checkChoice("kind", kind, names...)
	}
	structs := []reflect.Value{reflect.ValueOf(common).Elem()}
	name := *kind
	if newSettings := kinds[name]; newSettings == nil {
		// The kind is unknown, so only the shared keys can be checked.
		fields := fieldsOf(structs...)
		for _, e := range p.value.Entries {
			if f, known := fields[e.Key.Text]; known {
				d.decodeField(propertyOf(e), f)
			}
		}
	} else {
		if settings = newSettings(); settings != nil {
			structs = append(structs, reflect.ValueOf(settings).Elem())
		}
		d.decodeStruct(p, structs...)
	}
	*kind = name // Decoding the struct overwrote the normalized letter case.
	return settings
}
