package draft

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
	"errand/internal/source/document"
)

// CheckQuotes looks for a draft's quotes in a document. Its error is about the document, or the draft's faults.
func (d *Drafter) CheckQuotes(request client.GroundingRequest) (client.Grounding, error) {
	doc, err := d.read(request.Document)
	if err != nil {
		return client.Grounding{}, err
	}
	draft := request.Draft
	if _, err := d.Flows.Check(draft.File, draft.Source); err != nil {
		return client.Grounding{}, err
	}
	root, _ := yamlfile.Parse(draft.File, []byte(draft.Source))
	elements := elementsOf(root)
	var named []string
	for _, e := range elements {
		if name := e.Get("source").TextOf("file"); name != "" {
			named = append(named, name)
		}
	}
	// One file for a flow that quotes one is that file, under whatever name it has been saved since.
	return ground(draft.File, elements, doc, len(doc.Files) == 1 && len(slices.Compact(named)) == 1), nil
}

// ground returns a Grounding with a quote for each element, in their order.
func ground(flowFile string, elements []*element, doc *document.Document, anyName bool) client.Grounding {
	g := grounder{texts: map[string]string{}, finders: map[string]*document.Finder{}, first: doc.Files[0].Name, anyName: anyName}
	for _, file := range doc.Files {
		g.texts[file.Name] = file.Text
	}
	grounding := client.Grounding{Files: doc.Files, LeftOut: doc.LeftOut, Quotes: []client.Quote{}, Uncovered: []client.Section{}}
	spans := map[string][]client.Span{}
	for _, e := range elements {
		source := e.Get("source")
		at := cmp.Or(source.Get("quote"), e.node)
		quote := client.Quote{
			Step: e.step, Case: e.route, Location: fmt.Sprintf("%s:%d:%d", flowFile, at.Line, at.Column),
			File: source.TextOf("file"), Quote: source.TextOf("quote"),
		}
		if problem := g.find(&quote); problem != "" {
			quote.Problem = e.String() + " " + problem
		}
		grounding.Quotes, spans[quote.File] = append(grounding.Quotes, quote), append(spans[quote.File], quote.Spans...)
	}
	for _, file := range doc.Files {
		grounding.Uncovered = append(grounding.Uncovered, document.Uncovered(file, spans[file.Name])...)
	}
	return grounding
}

type grounder struct {
	texts   map[string]string
	finders map[string]*document.Finder
	first   string
	anyName bool
}

// find fills in where a quote is, or returns what is wrong with the step or route that has it.
func (g grounder) find(q *client.Quote) (problem string) {
	name := path.Clean(strings.ReplaceAll(q.File, `\`, "/"))
	if g.anyName || q.File == "" && len(g.texts) == 1 {
		name = g.first
	}
	text, known := g.texts[name]
	switch {
	case strings.TrimSpace(q.Quote) == "":
		return "quotes nothing; give it a source, with a file and a quote"
	case q.File == "" && !known:
		return "does not say which file it quotes"
	case !known:
		return fmt.Sprintf("quotes %q, which is not a file of the document", excerpt(q.File))
	}
	if g.finders[name] == nil {
		g.finders[name] = document.NewFinder(text)
	}
	var err error
	q.File = name
	if q.Spans, err = g.finders[name].Find(q.Quote); err != nil {
		return fmt.Sprintf("has a quote from %s that %v: %q", name, err, excerpt(q.Quote))
	}
	q.Line = g.finders[name].Line(q.Spans[0].Start)
	return ""
}

// excerpt makes one short line of any text.
func excerpt(text string) string {
	line := strings.Join(strings.Fields(text), " ")
	if short := fmt.Sprintf("%.80s", line); short != line {
		return short + "…"
	}
	return line
}
