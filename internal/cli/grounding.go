package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"errand/internal/client"
	"errand/internal/source/document"
)

func (in *invocation) readDocument(path string) (*document.Document, error) {
	if path == "" {
		return nil, usagef("the document's path is empty")
	}
	doc, err := document.Read(path)
	if err != nil {
		return nil, usageError{err}
	}
	for _, file := range doc.LeftOut {
		fmt.Fprintf(in.progress, "Leaving out %s, since %s.\n", file.Name, file.Reason)
	}
	return doc, nil
}

// checkGrounding checks a draft's quotes against a document, and reports each invalid quote as an error in
// the draft.
func (in *invocation) checkGrounding(ctx context.Context, c *connection, draft client.Draft, checked client.Flow, path string) error {
	doc, err := in.readDocument(path)
	if err != nil {
		return err
	}
	grounding, err := c.CheckGrounding(ctx, client.GroundingRequest{Draft: draft, Document: client.Document{Files: doc.Files, LeftOut: doc.LeftOut}})
	if err != nil {
		return err
	}
	problem := &client.Problem{Status: http.StatusUnprocessableEntity}
	for _, quote := range grounding.Quotes {
		if quote.Problem != "" {
			problem.Errors = append(problem.Errors, client.Fault{Location: quote.Location, Message: quote.Problem})
		}
	}
	if problem.Errors != nil {
		return problem
	}
	return in.printResult(struct {
		client.Flow
		Grounding client.Grounding `json:"grounding"`
	}{checked, grounding}, func() {
		fmt.Fprintf(in.out, "%s has no faults, and every step and route quotes the document.\n", draft.File)
		in.printGrounding(grounding)
	})
}

func (in *invocation) printGrounding(grounding client.Grounding) {
	rows := [][]string{{"STEP", "FROM", "QUOTE"}}
	for _, quote := range grounding.Quotes {
		location := fmt.Sprintf("%s:%d", quote.File, quote.Line)
		if quote.Problem != "" {
			location = "not found"
		}
		rows = append(rows, []string{quote.Step + withPrefix(" / ", quote.Case), location, shorten(quote.Quote, 70)})
	}
	fmt.Fprintln(in.out)
	in.printTable(rows)
	if len(grounding.Uncovered) == 0 {
		fmt.Fprintln(in.out, "\nEvery section of the document is quoted.")
		return
	}
	rows = nil
	for _, section := range grounding.Uncovered {
		rows = append(rows, []string{fmt.Sprintf("  %s:%d", section.File, section.Line), shorten(cmp.Or(section.Title, "(no heading)"), 70)})
	}
	fmt.Fprintln(in.out, "\nNo step covers these sections:")
	in.printTable(rows)
}
