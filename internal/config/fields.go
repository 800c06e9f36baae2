package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A Field describes one key of an entry, for a form.
type Field struct {
	// Key has dots if it is nested, as in budget.daily_usd.
	Key string `json:"key"`
	// Type says how the value is written. A field of the last two types has keys of its own, as in env.HOME.
	Type     string   `json:"type" enum:"text,secret,bool,number,duration,command,list,map,secret_map"`
	Required bool     `json:"required,omitempty"`
	Choices  []string `json:"choices,omitempty"`
	Default  string   `json:"default,omitempty"`
}

// A Form lists the keys of the entries in one section of the file. Kinds adds the keys of each value of "kind".
type Form struct {
	Fields []Field            `json:"fields"`
	Kinds  map[string][]Field `json:"kinds,omitempty"`
}

// Forms returns the Form of each section that can be edited entry by entry.
func Forms(kinds Kinds) map[string]Form {
	agent, channel, project := new(decoder).defaultAgent(), defaultChannel(), DefaultProject()
	return map[string]Form{
		"agents":   {describe(&agent), describeKinds(kinds.Agents)},
		"channels": {describe(&channel), describeKinds(kinds.Channels)},
		"projects": {Fields: describe(&project)},
		"people":   {Fields: describe(&Person{Role: "member"})},
		"triggers": {Fields: describe(&Trigger{HourlyRuns: defaultHourlyRuns})},
	}
}

// IsSecret reports whether a key holds a secret, in any kind of entry. For a key that the form does not have, such as
// one under env or a mistyped one, the name decides. A webhook's URL is its credential.
func (f Form) IsSecret(key string) bool {
	parent, _, _ := strings.Cut(key, ".")
	isKnown := false
	for _, field := range slices.Concat(append(slices.Collect(maps.Values(f.Kinds)), f.Fields)...) {
		if field.Key == key && field.Type == "secret" || field.Key == parent && field.Type == "secret_map" {
			return true
		}
		isKnown = isKnown || field.Key == key
	}
	return !isKnown && (LooksSecret(key) || strings.Contains(strings.ToUpper(key), "WEBHOOK"))
}

func describeKinds(kinds map[string]func() any) map[string][]Field {
	described := map[string][]Field{}
	for name, newSettings := range kinds {
		described[name] = describe(newSettings())
	}
	return described
}

// describe returns the fields of a pointer to a struct, whose values are the defaults.
func describe(defaults any) []Field {
	fields := []Field{}
	v := reflect.ValueOf(defaults).Elem()
	byKey := fieldsOf(v)
	for _, declared := range reflect.VisibleFields(v.Type()) {
		key, _, _ := strings.Cut(declared.Tag.Get("yaml"), ",")
		if f, isKey := byKey[key]; isKey {
			fields = append(fields, describeField(key, f)...)
		}
	}
	return fields
}

func describeField(key string, f structField) (fields []Field) {
	value := reflect.Indirect(f.value)
	if !value.IsValid() {
		value = reflect.New(f.value.Type().Elem()).Elem()
	}
	field := Field{Key: key, Type: fieldType(value), Required: f.required, Choices: f.choices}
	if items, isList := value.Interface().([]string); isList {
		field.Default = strings.Join(items, ", ")
	} else if !value.IsZero() {
		field.Default = fmt.Sprint(value.Interface())
	}
	if field.Type != "" {
		fields = append(fields, field)
	}
	if value.Kind() == reflect.Struct {
		for _, inner := range describe(value.Addr().Interface()) {
			inner.Key, inner.Required = key+"."+inner.Key, false
			fields = append(fields, inner)
		}
	}
	return fields
}

// fieldType returns "" for a struct that has only its nested keys.
func fieldType(v reflect.Value) string {
	switch v.Interface().(type) {
	case Secret:
		return "secret"
	case map[string]Secret:
		return "secret_map"
	case Env, JSON:
		return "map"
	case Command:
		return "command"
	case time.Duration:
		return "duration"
	case bool, Sandbox:
		return "bool"
	case int, float64:
		return "number"
	case []string:
		return "list"
	}
	if v.Kind() == reflect.Struct {
		return ""
	}
	return "text"
}
