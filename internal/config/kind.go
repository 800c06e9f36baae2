package config

import (
	"maps"
	"reflect"
	"slices"

	"errand/internal/config/yamlfile"
)

// decodeByKind decodes an agent or a channel. It fills common with the shared keys, and returns the kind's own
// settings struct.
func (d *decoder) decodeByKind(p property, common any, kind *string, kinds map[string]func() any) (settings any) {
	if !d.expectKind(p, yamlfile.Map) {
		return nil
	}
	names := slices.Sorted(maps.Keys(kinds))
	if n := p.value.Get("kind"); n == nil || n.Kind == yamlfile.Null {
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
