package config

import (
	"reflect"
	"slices"
)

// ChangedKeys lists the top-level keys whose values differ from those of an earlier config. For a section, it
// lists the entries, as in people.ann. It returns no values, so no secrets.
func (c *Config) ChangedKeys(old *Config) []string {
	return changedKeys(reflect.ValueOf(*old), reflect.ValueOf(*c))
}

// ChangedKeys is like Config.ChangedKeys, for one schedule.
func (s *Schedule) ChangedKeys(old *Schedule) []string {
	return changedKeys(reflect.ValueOf(*old), reflect.ValueOf(*s))
}

func changedKeys(before, after reflect.Value) (keys []string) {
	for i := range after.NumField() {
		key, a, b := after.Type().Field(i).Tag.Get("yaml"), before.Field(i), after.Field(i)
		switch {
		case key == "":
		case b.Kind() == reflect.Map:
			for _, name := range slices.Concat(a.MapKeys(), b.MapKeys()) {
				if x, y := a.MapIndex(name), b.MapIndex(name); !x.IsValid() || !y.IsValid() || !reflect.DeepEqual(x.Interface(), y.Interface()) {
					keys = append(keys, key+"."+name.String())
				}
			}
		case !reflect.DeepEqual(a.Interface(), b.Interface()):
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
