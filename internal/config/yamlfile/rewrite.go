package yamlfile

import (
	"errors"
	"slices"
	"strings"
)

// maxSameName limits how many old items with the same name are compared with a moved item.
const maxSameName = 8

// Rewrite edits the text of a Map so that it equals want, and changes as little as possible. An unchanged entry or
// item keeps its bytes and its comments. List items are identified by their value for one of the keys. An item
// that has the first key may also move to another list, and then only its indentation changes. If the old or the
// new text is invalid, the error is a Faults.
func Rewrite(text string, want *Node, keys ...string) (string, error) {
	old, faults := Parse("", []byte(text))
	if faults != nil {
		return "", faults
	}
	if Equal(old, want) {
		return text, nil
	}
	text = strings.TrimSuffix(text, "\n") + "\n"
	r := &rewriter{layout: newLayout(text, old, keys[0]), keys: keys}
	r.existingItem = r.renderMovedItem
	if b := r.editableBlock(old, want); b != nil {
		text = text[:b.from] + r.renderBlock(b, want) + text[b.to:]
	} else {
		text = strings.Join(r.commentsOf(nil, 0, len(r.lines)-1), "") + r.renderFile(want)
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

// hasAliases reports whether any node appears twice in the tree.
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

// editableBlock returns old's block, or nil if old cannot be edited in place to equal want.
func (r *rewriter) editableBlock(old, want *Node) *block {
	if old.Kind != want.Kind || len(want.Items)+len(want.Entries) == 0 {
		return nil
	}
	return r.blocks[old]
}

// renderElement returns the text of p with want as its value. The first line is not indented.
func (r *rewriter) renderElement(p *element, want *Node) string {
	if Equal(p.value, want) {
		return r.text[p.from:p.to]
	}
	if b := r.editableBlock(p.value, want); b != nil && b.from >= p.from { // An earlier block belongs to an alias's anchor.
		return r.text[p.from:b.from] + r.renderBlock(b, want) + r.text[b.to:p.to]
	}
	comments := r.commentsOf(p.owner, p.firstLine, p.endLine)
	if p.key != nil {
		return attachComments(r.renderEntry(Entry{p.key, want}, p.column), comments, p.column)
	}
	return attachComments(r.renderItem(want, p.column), comments, p.column)
}

// attachComments adds an element's old comments to its new text. A single comment goes at the end of the first
// line, and several comments go above it.
func attachComments(text string, comments []string, column int) string {
	if len(comments) == 1 {
		return strings.Replace(text, "\n", " "+comments[0], 1)
	}
	return strings.Join(append(comments, text), indentation(column))
}

// A plannedElement is one element of a rewritten block. Its old field is nil if the element is new.
type plannedElement struct {
	old *element
	Entry
}

func (r *rewriter) renderBlock(b *block, want *Node) string {
	plan := planEntries(b, want)
	if want.Kind == List {
		plan = r.planItems(b, want)
	}
	gaps, last := r.gaps(b, plan)
	column, defaultGap := b.elements[0].column, ""
	if want.Kind == List && len(b.elements) > 1 && r.lines[b.elements[1].gapLine].blank {
		defaultGap = "\n"
	}
	var out strings.Builder
	for i, planned := range plan {
		switch gap := gaps[planned.old]; {
		case i == 0 && planned.old != b.elements[0]:
			out.WriteString(strings.TrimLeft(gap, "\n"))
		case i > 0 && gap == "" && (planned.old == nil || planned.old == b.elements[0]):
			out.WriteString(defaultGap)
		default:
			out.WriteString(gap)
		}
		switch {
		case planned.old != nil:
			out.WriteString(r.renderWithComments(planned.old, planned.Value))
		case planned.Key != nil:
			out.WriteString(indentation(column) + r.renderEntry(planned.Entry, column))
		default:
			out.WriteString(r.renderItemLines(planned.Value, column))
		}
	}
	out.WriteString(last)
	if b.midLine {
		return strings.TrimLeft(out.String(), " ")
	}
	return out.String()
}

// renderWithComments returns the lines of an element, with the comments above it.
func (r *rewriter) renderWithComments(p *element, want *Node) string {
	return r.linesText(p.commentLine, p.firstLine) + indentation(p.column) + r.renderElement(p, want)
}

// gaps returns the blank lines and standalone comments before each kept element, and after the last element. A
// standalone comment is kept even if the element after it is removed.
func (r *rewriter) gaps(b *block, plan []plannedElement) (before map[*element]string, last string) {
	before = map[*element]string{}
	for _, planned := range plan {
		before[planned.old] = ""
	}
	var carried strings.Builder
	for _, p := range b.elements {
		gap := r.linesText(p.gapLine, p.commentLine)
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

// planEntries orders a rewritten map. Old keys keep their order, and a new key follows the key before it in want.
func planEntries(b *block, want *Node) (plan []plannedElement) {
	for _, p := range b.elements {
		if p.key != nil && want.Get(p.key.Text) != nil {
			plan = append(plan, plannedElement{p, Entry{p.key, want.Get(p.key.Text)}})
		}
	}
	next := 0
	for _, e := range want.Entries {
		at := slices.IndexFunc(plan, func(planned plannedElement) bool { return planned.Key.Text == e.Key.Text })
		if at < 0 {
			at, plan = next, slices.Insert(plan, next, plannedElement{Entry: e})
		}
		next = at + 1
	}
	return plan
}

// planItems matches each wanted item with the first unused old item that has the same itemKey.
func (r *rewriter) planItems(b *block, want *Node) (plan []plannedElement) {
	unmatched := map[string][]*element{}
	for _, p := range b.elements {
		unmatched[r.itemKey(p.value)] = append(unmatched[r.itemKey(p.value)], p)
	}
	for _, item := range want.Items {
		planned, label := plannedElement{Entry: Entry{Value: item}}, r.itemKey(item)
		if same := unmatched[label]; len(same) > 0 {
			planned.old, unmatched[label] = same[0], same[1:]
		}
		plan = append(plan, planned)
	}
	return plan
}

func (r *rewriter) itemKey(item *Node) string {
	for _, key := range r.keys {
		if name := item.TextOf(key); name != "" {
			return key + ": " + name
		}
	}
	return item.Text
}

// renderMovedItem returns the old lines of a named item that has moved, indented for its new column.
func (r *rewriter) renderMovedItem(item *Node, column int) (string, bool) {
	sameName := r.itemsByName[item.TextOf(r.nameKey)]
	if sameName == nil {
		return "", false
	}
	equal := slices.IndexFunc(sameName[:min(len(sameName), maxSameName)], func(p *element) bool { return Equal(p.value, item) })
	p := sameName[max(0, equal)]
	if !p.inBrackets {
		return reindent(r.renderWithComments(p, item), column-p.column), true
	}
	above := strings.Join(append([]string{""}, r.commentsOf(p, p.commentLine, p.firstLine)...), indentation(column)) + indentation(column)
	if equal < 0 {
		return above + attachComments(r.renderItem(item, column), r.commentsOf(p, p.firstLine, p.endLine), column), true
	}
	text := r.text[p.from:p.to] + "\n"
	if trailing := r.commentsOf(p, p.endLine-1, p.endLine); trailing != nil {
		text = r.text[p.from:p.to] + " " + trailing[0]
	}
	minIndent := column + 1 // Continuation lines must be indented further than the dash.
	for _, line := range r.lines[p.firstLine+1 : p.endLine] {
		if !line.blank {
			minIndent = min(minIndent, line.indent)
		}
	}
	first, rest, _ := strings.Cut(text, "\n")
	return above + "- " + first + "\n" + reindent(rest, column+1-minIndent), true
}
