package draft

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
	"errand/internal/core/identity"
	"errand/internal/source/document"
	"errand/internal/text/redact"
)

// CheckQuotes searches a document for a draft's quotes. It returns an error if the document cannot be read or
// the draft has faults. A quote that is not found is reported in the result.
func (d *Drafter) CheckQuotes(by identity.Person, request client.GroundingRequest) (client.Grounding, error) {
	doc, err := d.readDocument(by, request.Document)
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
	// If the flow quotes one file and the document has one file, the file may have been renamed.
	return findQuotes(draft.File, elements, doc, len(doc.Files) == 1 && len(slices.Compact(named)) == 1), nil
}

// findQuotes returns a Grounding with one quote for each element, in the same order.
func findQuotes(flowFile string, elements []*element, doc *document.Document, ignoreFileName bool) client.Grounding {
	locator := quoteLocator{texts: map[string]string{}, finders: map[string]*document.Finder{}, mainFile: doc.Files[0].Name, ignoreFileName: ignoreFileName}
	for _, file := range doc.Files {
		locator.texts[file.Name] = file.Text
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
		if problem := locator.locate(&quote); problem != "" {
			quote.Problem = e.String() + " " + problem
		}
		grounding.Quotes, spans[quote.File] = append(grounding.Quotes, quote), append(spans[quote.File], quote.Spans...)
	}
	for _, file := range doc.Files {
		grounding.Uncovered = append(grounding.Uncovered, document.Uncovered(file, spans[file.Name])...)
	}
	return grounding
}

type quoteLocator struct {
	texts          map[string]string
	finders        map[string]*document.Finder
	mainFile       string
	ignoreFileName bool
}

// locate fills in the position of a quote, or returns a problem that is worded to follow the element's name.
func (locator quoteLocator) locate(q *client.Quote) (problem string) {
	name := path.Clean(strings.ReplaceAll(q.File, `\`, "/"))
	if locator.ignoreFileName || q.File == "" && len(locator.texts) == 1 {
		name = locator.mainFile
	}
	text, known := locator.texts[name]
	switch {
	case strings.TrimSpace(q.Quote) == "":
		return "quotes nothing; give it a source, with a file and a quote"
	case q.File == "" && !known:
		return "does not say which file it quotes"
	case !known:
		return fmt.Sprintf("quotes %q, which is not a file of the document", excerpt(q.File))
	}
	if locator.finders[name] == nil {
		locator.finders[name] = document.NewFinder(text)
	}
	var err error
	q.File = name
	if q.Spans, err = locator.finders[name].Find(q.Quote); err != nil {
		return fmt.Sprintf("has a quote from %s that %v: %q", name, err, excerpt(q.Quote))
	}
	q.Line = locator.finders[name].Line(q.Spans[0].Start)
	return ""
}

// excerpt shortens text to one line of at most 80 characters.
func excerpt(text string) string { return redact.Excerpt(text, 80) }
