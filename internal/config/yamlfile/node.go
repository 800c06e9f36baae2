// Package yamlfile reads YAML files that people write by hand. It keeps each value as it was written, and reports
// each mistake with its cause and position. It can also write such files, and edit them without changing their
// comments or layout.
package yamlfile

import "slices"

// Kind is the type of a Node.
type Kind uint8

// The kinds of Node.
const (
	Null Kind = iota // No value, ~ or null.
	Scalar
	List
	Map
)

// String returns the kind's name for use in error messages.
func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "keys with values"}[k]
}

// A Node is one YAML value. An alias shares the Node of its anchor, so callers must not modify a tree.
type Node struct {
	Kind Kind
	// Text is the text of a Scalar or a Null, without quotes. It is not converted, so 007 stays "007".
	Text string
	// Quoted is true for a Scalar that is always a string: it is in quotes, in a | or > block, or tagged !!str.
	Quoted bool
	// Multiline marks a Scalar whose text is written on several lines, even if YAML joins them into one.
	// On a Map, it asks Format and Rewrite for one line for each key.
	Multiline bool
	// Bracketed marks a List that is written as […].
	Bracketed bool
	// Items holds the items of a List.
	Items []*Node
	// Entries holds the entries of a Map, in file order and with unique keys. Entries merged with << come last.
	Entries []Entry
	// Line and Column start at 1. Column counts characters.
	Line, Column int
}

// An Entry is a Scalar key and its value.
type Entry struct {
	Key, Value *Node
}

// Get returns the value of key, or nil if n is nil or has no such key.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, e := range n.Entries {
		if e.Key.Text == key {
			return e.Value
		}
	}
	return nil
}

// IsNull reports whether a value is missing or null.
func (n *Node) IsNull() bool { return n == nil || n.Kind == Null }

// EntriesOf returns the entries of key's value, or nil if there is no such key.
func (n *Node) EntriesOf(key string) []Entry {
	if value := n.Get(key); value != nil {
		return value.Entries
	}
	return nil
}

// TextOf returns the text of key's value, or "" if there is no such key.
func (n *Node) TextOf(key string) string {
	if value := n.Get(key); value != nil {
		return value.Text
	}
	return ""
}

// Equal reports whether two values mean the same, ignoring layout and key order. Either value may be nil.
func Equal(a, b *Node) bool {
	switch {
	case a == b:
		return true
	case a == nil || b == nil || a.Kind != b.Kind || len(a.Entries) != len(b.Entries):
		return false
	case a.Kind == Scalar:
		return a.Text == b.Text && (a.Quoted == b.Quoted || !looksTyped(a.Text))
	}
	return slices.EqualFunc(a.Items, b.Items, Equal) &&
		!slices.ContainsFunc(a.Entries, func(e Entry) bool { return !Equal(e.Value, b.Get(e.Key.Text)) })
}
