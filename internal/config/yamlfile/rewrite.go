package yamlfile

import (
	"errors"
	"slices"
	"strings"
)

// maxNamesakes is how many items of one name are compared with an item that has no place yet.
const maxNamesakes = 8

// Rewrite changes the text of a Map until it says what want does, and no further: an entry or an item
// that stays equal keeps its bytes and its comments. Items are told apart by what they have under one
// of the keys. One that has the first key is also followed to another list, where only its indentation
// changes. Faults are those of either text.
func Rewrite(text string, want *Node, keys ...string) (string, error) {
	old, faults := Parse("", []byte(text))
	if faults != nil {
		return "", faults
	}
	if Equal(old, want) {
		return text, nil
	}
	text = strings.TrimSuffix(text, "\n") + "\n"
	r := &rewriter{layout: layOut(text, old, keys[0]), keys: keys}
	r.kept = r.follow
	if b := r.editable(old, want); b != nil {
		text = text[:b.from] + r.block(b, want) + text[b.to:]
	} else {
		text = strings.Join(r.commentsOf(nil, 0, len(r.lines)-1), "") + r.file(want)
	}

	got, faults := Parse("", []byte(text))
	switch {
	case faults == nil && Equal(got, want):
		return text, nil
	case faults != nil && !hasAliases(old):
		return "", faults
	}
	return "", errors.New("the change would also reach other parts of the file, as one to a value with an &anchor does")
}

type rewriter struct {
	*layout
	writer
	keys []string
}

func hasAliases(root *Node) bool {
	seen := map[*Node]bool{}
	var repeats func(*Node) bool
	repeats = func(n *Node) bool {
		was := seen[n]
		seen[n] = true
		return was || slices.ContainsFunc(n.Items, repeats) || slices.ContainsFunc(n.Entries, func(e Entry) bool { return repeats(e.Value) })
	}
	return repeats(root)
}

// editable returns the block of old, if editing it can lead to want.
func (r *rewriter) editable(old, want *Node) *block {
	if old.Kind != want.Kind || len(want.Items)+len(want.Entries) == 0 {
		return nil
	}
	return r.blocks[old]
}

// part returns the text of p with want as its value, less the first line's indentation.
func (r *rewriter) part(p *part, want *Node) string {
	if Equal(p.value, want) {
		return r.text[p.from:p.to]
	}
	if b := r.editable(p.value, want); b != nil && b.from >= p.from { // else it is an alias
		return r.text[p.from:b.from] + r.block(b, want) + r.text[b.to:p.to]
	}
	comments := r.commentsOf(p.owner, p.first, p.end)
	if p.key != nil {
		return annotate(r.entry(Entry{p.key, want}, p.column), comments, p.column)
	}
	return annotate(r.bullet(want, p.column), comments, p.column)
}

// annotate puts the comments of a part that was written anew beside it, or if there are several, above it.
func annotate(text string, comments []string, column int) string {
	if len(comments) == 1 {
		return strings.Replace(text, "\n", " "+comments[0], 1)
	}
	return strings.Join(append(comments, text), indentation(column))
}

// A slot is one part of a block as it will be. It has an old part, a wanted value, or both.
type slot struct {
	old *part
	Entry
}

func (r *rewriter) block(b *block, want *Node) string {
	slots := entrySlots(b, want)
	if want.Kind == List {
		slots = r.itemSlots(b, want)
	}
	gaps, last := r.gaps(b, slots)
	column, usualGap := b.parts[0].column, ""
	if want.Kind == List && len(b.parts) > 1 && r.lines[b.parts[1].gap].blank {
		usualGap = "\n"
	}
	var out strings.Builder
	for i, s := range slots {
		switch gap := gaps[s.old]; {
		case i == 0 && s.old != b.parts[0]:
			out.WriteString(strings.TrimLeft(gap, "\n"))
		case i > 0 && gap == "" && (s.old == nil || s.old == b.parts[0]):
			out.WriteString(usualGap)
		default:
			out.WriteString(gap)
		}
		switch {
		case s.old != nil:
			out.WriteString(r.whole(s.old, s.Value))
		case s.Key != nil:
			out.WriteString(indentation(column) + r.entry(s.Entry, column))
		default:
			out.WriteString(r.item(s.Value, column))
		}
	}
	if out.WriteString(last); b.midLine {
		return strings.TrimLeft(out.String(), " ")
	}
	return out.String()
}

// whole returns the lines of a part and of the comments on it.
func (r *rewriter) whole(p *part, want *Node) string {
	return r.between(p.lead, p.first) + indentation(p.column) + r.part(p, want)
}

// gaps returns what comes before each part that stays, and after the last. Comments on nothing in
// particular outlive the part that followed them.
func (r *rewriter) gaps(b *block, slots []slot) (before map[*part]string, last string) {
	before = map[*part]string{}
	for _, s := range slots {
		before[s.old] = ""
	}
	var carried strings.Builder
	for _, p := range b.parts {
		gap := r.between(p.gap, p.lead)
		if carried.Len() > 0 {
			gap = strings.TrimLeft(gap, "\n")
		}
		if _, stays := before[p]; stays {
			before[p] = carried.String() + gap
			carried.Reset()
		} else if strings.Contains(gap, "#") {
			carried.WriteString(gap)
		}
	}
	return before, carried.String()
}

// entrySlots keeps the old order, and puts a new key after the one that it follows in want.
func entrySlots(b *block, want *Node) (slots []slot) {
	for _, p := range b.parts {
		if p.key != nil && want.Get(p.key.Text) != nil {
			slots = append(slots, slot{p, Entry{p.key, want.Get(p.key.Text)}})
		}
	}
	next := 0
	for _, e := range want.Entries {
		at := slices.IndexFunc(slots, func(s slot) bool { return s.Key.Text == e.Key.Text })
		if at < 0 {
			at, slots = next, slices.Insert(slots, next, slot{Entry: e})
		}
		next = at + 1
	}
	return slots
}

func (r *rewriter) itemSlots(b *block, want *Node) (slots []slot) {
	waiting := map[string][]*part{}
	for _, p := range b.parts {
		waiting[r.label(p.value)] = append(waiting[r.label(p.value)], p)
	}
	for _, item := range want.Items {
		s, label := slot{Entry: Entry{Value: item}}, r.label(item)
		if same := waiting[label]; len(same) > 0 {
			s.old, waiting[label] = same[0], same[1:]
		}
		slots = append(slots, s)
	}
	return slots
}

func (r *rewriter) label(item *Node) string {
	for _, key := range r.keys {
		if name := item.TextOf(key); name != "" {
			return key + ": " + name
		}
	}
	return item.Text
}

// follow returns the lines of an item that stood elsewhere in the text.
func (r *rewriter) follow(item *Node, column int) (string, bool) {
	namesakes := r.named[item.TextOf(r.nameKey)]
	if namesakes == nil {
		return "", false
	}
	equal := slices.IndexFunc(namesakes[:min(len(namesakes), maxNamesakes)], func(p *part) bool { return Equal(p.value, item) })
	p := namesakes[max(0, equal)]
	if !p.inBrackets {
		return shift(r.whole(p, item), column-p.column), true
	}
	above := strings.Join(append([]string{""}, r.commentsOf(p, p.lead, p.first)...), indentation(column)) + indentation(column)
	if equal < 0 {
		return above + annotate(r.bullet(item, column), r.commentsOf(p, p.first, p.end), column), true
	}
	text := r.text[p.from:p.to] + "\n"
	if beside := r.commentsOf(p, p.end-1, p.end); beside != nil {
		text = r.text[p.from:p.to] + " " + beside[0]
	}
	least := column + 1 // YAML wants the later lines to the right of the dash
	for _, line := range r.lines[p.first+1 : p.end] {
		if !line.blank {
			least = min(least, line.indent)
		}
	}
	first, rest, _ := strings.Cut(text, "\n")
	return above + "- " + first + "\n" + shift(rest, column+1-least), true
}
