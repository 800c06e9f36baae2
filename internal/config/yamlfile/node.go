// Package yamlfile reads the YAML files that people type. It accepts text as editors save it,
// keeps each value as it was written, and explains each mistake by its cause and position. It also
// writes such files, and changes them without disturbing the rest.
package yamlfile

import "slices"

// Kind is the shape of a Node.
type Kind uint8

// The kinds of Node.
const (
	Null Kind = iota // nothing, ~ or null
	Scalar
	List
	Map
)

// String names the kind as a message to a person would.
func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "keys with values"}[k]
}

// A Node is one value of a file. An alias yields its anchor's own Node, so a tree must not be
// modified.
type Node struct {
	Kind Kind
	// Text is a Scalar or a Null as typed, less its quoting: 007 stays "007".
	Text string
	// Quoted marks a Scalar that is text whatever it looks like: in quotes, a | or > block, or
	// tagged !!str.
	Quoted bool
	// Multiline marks a Scalar whose text is written on several lines, even if YAML joins them into one.
	Multiline bool
	// Bracketed marks a List that is written as […].
	Bracketed bool
	// Items belong to a List.
	Items []*Node
	// Entries belong to a Map. Their keys are unique and in file order; merged ones come last.
	Entries []Entry
	// Line and Column count from 1, in characters.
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

// TextOf returns the text of key's value, which is empty if there is none.
func (n *Node) TextOf(key string) string {
	if value := n.Get(key); value != nil {
		return value.Text
	}
	return ""
}

// Equal reports whether two values mean the same, however they are laid out and their keys ordered.
// Either may be nil.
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
