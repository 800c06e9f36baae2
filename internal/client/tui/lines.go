package tui

import (
	"bufio"
	"context"
	"strings"

	"errand/internal/client"
	"errand/internal/client/tui/link"
	"errand/internal/core/trace"
)

// A Printer prints the results of messages in line mode. Its functions are never called concurrently.
type Printer struct {
	Reply    func(markdown string)
	Question func(asked trace.Event)
	Settled  func(client.Run)
}

// RunLines sends each input line as a message. It reads the next line when the earlier runs have ended or one
// of them asks a question. It returns when the input and all runs have ended.
func Lines(ctx context.Context, l *link.Link, conversation string, input *bufio.Scanner, printer Printer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := &lineReader{link: l, conversation: conversation, printer: printer, news: make(chan func() error), open: map[string]bool{}}
	lines := make(chan string)
	go func() {
		defer close(lines)
		for input.Scan() {
			select {
			case lines <- input.Text():
			case <-ctx.Done():
				return
			}
		}
	}()
	for unread := lines; unread != nil || r.unsettled > 0; {
		next := unread
		if r.unsettled > 0 && len(r.open) == 0 {
			next = nil
		}
		var err error
		select {
		case line, more := <-next:
			if !more {
				unread = nil
			} else if strings.TrimSpace(line) != "" {
				err = r.say(ctx, line)
			}
		case show := <-r.news:
			err = show()
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	return input.Err()
}

type lineReader struct {
	link         *link.Link
	conversation string
	printer      Printer
	// updates receives functions from the goroutines that follow runs. RunLines calls them.
	news      chan func() error
	unsettled int
	// openQuestions holds the ids of the questions that the next line may answer.
	open map[string]bool
}

func (r *lineReader) say(ctx context.Context, text string) error {
	outcome, err := r.link.Say(ctx, r.conversation, client.Message{Text: text}, nil)
	if err != nil {
		return err
	}
	if outcome.Reply != "" {
		r.printer.Reply(outcome.Reply)
	}
	if outcome.Run != nil {
		r.unsettled++
		go r.follow(ctx, outcome.Run.ID)
	}
	for id := range r.open { // The event that closes a question may arrive after the next line.
		q, err := link.Do(ctx, r.link, func(api *client.Client) (client.Question, error) { return api.Question(ctx, id) })
		if err != nil {
			return err
		}
		if q.Status != "open" {
			delete(r.open, id)
		}
	}
	return nil
}

func (r *lineReader) follow(ctx context.Context, id string) {
	tell := func(show func() error) {
		select {
		case r.news <- show:
		case <-ctx.Done():
		}
	}
	run, err := r.link.Follow(ctx, id, 0, func(e trace.Event) {
		tell(func() error {
			switch e.Type {
			case trace.QuestionAsked:
				r.open[e.ID] = true
				r.printer.Question(e)
			case trace.QuestionClosed:
				delete(r.open, e.ID)
			}
			return nil
		})
	})
	tell(func() error {
		r.unsettled--
		if err == nil {
			r.printer.Settled(run)
		}
		return err
	})
}
