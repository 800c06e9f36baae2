package config

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"errand/internal/config/yamlfile"
)

// A decoder fills Go values from a YAML tree. It continues after a fault, to report all faults together.
type decoder struct {
	file, workspace string
	root            *yamlfile.Node
	kinds           Kinds
	dotEnv          map[string]string // Nil until the first variable is looked up in .env.
	unsaved         map[string]string // Variables that are about to be written to .env.
	secrets         secretSet
	faults          yamlfile.Faults

	// presetVariables collects Config.presetVariables. On a reload, oldPresetVariables is that field of the old config.
	presetVariables, oldPresetVariables map[string]bool

	// fieldNodes maps the address of each decoded field to its YAML node, so later checks can report a position.
	fieldNodes map[any]*yamlfile.Node
	// failed holds the nodes that already have a fault. Later checks do not report them again.
	failed map[*yamlfile.Node]bool
	// disabled is true while a disabled agent is decoded. Its variables do not have to be set.
	disabled bool
}

// A property is a YAML key and its value. Messages refer to it by name.
type property struct {
	name       string
	key, value *yamlfile.Node
}

func propertyOf(e yamlfile.Entry) property { return property{e.Key.Text, e.Key, e.Value} }

func (d *decoder) addFault(n *yamlfile.Node, format string, args ...any) {
	d.faults = append(d.faults, yamlfile.Fault{File: d.file, Line: n.Line, Column: n.Column, Problem: fmt.Sprintf(format, args...)})
}

// failValue adds a fault for a node, unless the node has already failed.
func (d *decoder) failValue(n *yamlfile.Node, format string, args ...any) {
	if !d.failed[n] {
		d.failed[n] = true
		d.addFault(n, format, args...)
	}
}

// failField is failValue for the node that was decoded into field, which is a pointer.
func (d *decoder) failField(field any, format string, args ...any) {
	if n := d.fieldNodes[field]; n != nil {
		d.failValue(n, format, args...)
	}
}

// require calls failField unless the field is valid.
func (d *decoder) require(valid bool, field any, format string, args ...any) {
	if !valid {
		d.failField(field, format, args...)
	}
}

// expectKind reports whether the value is null or has the wanted kind. If not, it adds a fault.
func (d *decoder) expectKind(p property, want yamlfile.Kind) bool {
	n := p.value
	switch {
	case n.Kind == want || n.Kind == yamlfile.Null:
		return true
	case want == yamlfile.Map && !n.Quoted && strings.Contains(n.Text, "："):
		d.failValue(n, `%s needs %s, but this has a full-width colon (：); after a key, type ":" and a space`, p.name, want)
	case want == yamlfile.Map && !n.Quoted && strings.ContainsAny(n.Text, ":="):
		d.failValue(n, `%s needs %s; write each as "key: value", with a space after the colon`, p.name, want)
	default:
		d.failValue(n, "%s needs %s, not %s", p.name, want, n.Kind)
	}
	return false
}

// decodeValue decodes p into v. If the value is invalid, v keeps its default.
func (d *decoder) decodeValue(p property, v reflect.Value) {
	switch target := v.Addr().Interface().(type) {
	case *Agent:
		d.decodeAgent(p, target)
		return
	case *Sandbox:
		d.decodeSandbox(p, target)
		return
	case *Channel:
		d.decodeChannel(p, target)
		return
	case *MCPServer:
		d.decodeMCPServer(p, target)
		return
	case *Project:
		d.decodeProject(p, target)
		return
	case *Schedule:
		d.decodeSchedule(p, target)
		return
	case *Trigger:
		d.decodeTrigger(p, target)
		return
	case *JSON:
		*target = d.decodeJSON(p)
		return
	case *FlowInputs:
		*target = d.decodeFlowInputs(p)
		return
	case *Command:
		*target = d.decodeCommand(p)
		return
	case *time.Duration:
		decodeScalar(d, p, yamlfile.ParseDuration, func(t time.Duration) { *target = t })
		return
	case *int64: // Sizes in bytes have this type. Counts are ints.
		decodeScalar(d, p, yamlfile.ParseSize, func(n int64) { *target = n })
		return
	case *float64: // Amounts of money have this type.
		decodeScalar(d, p, ParseAmount, func(n float64) { *target = n })
		return
	case *Secret:
		if text, ok := d.decodeText(p); ok {
			*target = Secret(strings.TrimSpace(text)) // Pasted secrets often have spaces around them.
			d.secrets.add(text)
		}
		return
	case *Env:
		d.decodeMap(p, v)
		d.checkEnv(p, *target)
		return
	}
	switch v.Kind() {
	case reflect.String:
		if text, ok := d.decodeText(p); ok {
			v.SetString(text)
		}
	case reflect.Bool:
		decodeScalar(d, p, yamlfile.ParseBool, v.SetBool)
	case reflect.Int:
		decodeScalar(d, p, yamlfile.ParseInt, func(n int) { v.SetInt(int64(n)) })
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		d.decodeValue(p, v.Elem())
	case reflect.Slice:
		d.decodeList(p, v)
	case reflect.Map:
		d.decodeMap(p, v)
	case reflect.Struct:
		d.decodeStruct(p, v)
	default:
		panic(fmt.Sprintf("config: %s has the unsupported type %s", p.name, v.Type()))
	}
}

func decodeScalar[T any](d *decoder, p property, parse func(string) (T, error), set func(T)) {
	text, ok := d.decodeText(p)
	if !ok {
		return
	}
	if value, err := parse(text); err != nil {
		d.failValue(p.value, "%s %v", p.name, err)
	} else {
		set(value)
	}
}

// decodeText returns the text of a scalar, with its variables expanded.
func (d *decoder) decodeText(p property) (string, bool) {
	n := p.value
	if !d.expectKind(p, yamlfile.Scalar) {
		return "", false
	}
	if !n.Quoted && isCurlyQuoted(n.Text) {
		d.failValue(n, `%s is in curly quotes, which YAML takes as part of the value; use straight ones, as in "text"`, p.name)
		return "", false
	}
	return d.expandVariables(n, n.Text)
}

func isCurlyQuoted(s string) bool {
	return strings.HasPrefix(s, "“") && strings.HasSuffix(s, "”") || strings.HasPrefix(s, "‘") && strings.HasSuffix(s, "’")
}

// decodeList decodes a list. Any other value is treated as a list with one item.
func (d *decoder) decodeList(p property, v reflect.Value) {
	items := p.value.Items
	if p.value.Kind != yamlfile.List {
		items = []*yamlfile.Node{p.value}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		d.fieldNodes[v.Index(i).Addr().Interface()] = item
		if item.Kind == yamlfile.Null && item.Text == "" {
			d.failValue(item, "an item of %s is empty; fill it in or remove it", p.name)
		} else {
			d.decodeValue(property{"an item of " + p.name, item, item}, v.Index(i))
		}
		d.failed[p.value] = d.failed[p.value] || d.failed[item]
	}
}

func (d *decoder) decodeMap(p property, v reflect.Value) {
	if !d.expectKind(p, yamlfile.Map) {
		return
	}
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for _, e := range p.value.Entries {
		element := reflect.New(v.Type().Elem()).Elem()
		d.decodeValue(propertyOf(e), element)
		v.SetMapIndex(reflect.ValueOf(e.Key.Text).Convert(v.Type().Key()), element)
	}
}
