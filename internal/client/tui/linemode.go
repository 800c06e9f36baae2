package tui

import (
	"bufio"
	"context"
	"strings"

	"errand/internal/client"
	"errand/internal/client/tui/reconnect"
	"errand/internal/core/trace"
)

// A Printer prints the results of messages in line mode. Its functions are never called concurrently.
type Printer struct {
	Reply    func(markdown string)
	Question func(asked trace.Event)
	Settled  func(client.Run)
}

// RunLines sends each input line as a message. It sends the next line when the earlier runs have ended or one
// of them asks a question, and /steer at once. It returns when the input and all runs have ended.
func RunLines(ctx context.Context, conn *reconnect.Conn, conversation string, input *bufio.Scanner, printer Printer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := &lineSession{conn: conn, conversation: conversation, printer: printer, updates: make(chan func() error), openQuestions: map[string]bool{}}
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
	var waiting string // the line that has been read, and not sent yet
	for remaining := lines; remaining != nil || r.activeRuns > 0; {
		if waiting != "" && (r.activeRuns == 0 || len(r.openQuestions) > 0 || strings.HasPrefix(waiting, "/steer ")) {
			if err := r.send(ctx, waiting); err != nil {
				return err
			}
			waiting = ""
		}
		next := remaining
		if waiting != "" {
			next = nil
		}
		var err error
		select {
		case line, more := <-next:
			if !more {
				remaining = nil
			} else if strings.TrimSpace(line) != "" {
				waiting = line
			}
		case update := <-r.updates:
			err = update()
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	return input.Err()
}

type lineSession struct {
	conn         *reconnect.Conn
	conversation string
	printer      Printer
	// updates receives functions from the goroutines that follow runs. RunLines calls them.
	updates    chan func() error
	activeRuns int
	// openQuestions holds the ids of the questions that the next line may answer.
	openQuestions map[string]bool
}

func (r *lineSession) send(ctx context.Context, text string) error {
	outcome, err := r.conn.PostMessage(ctx, r.conversation, client.Message{Text: text}, nil)
	if err != nil {
		return err
	}
	if outcome.Reply != "" {
		r.printer.Reply(outcome.Reply)
	}
	if outcome.Run != nil {
		r.activeRuns++
		go r.follow(ctx, outcome.Run.ID)
	}
	for id := range r.openQuestions { // The event that closes a question may arrive after the next line.
		q, err := reconnect.Do(ctx, r.conn, func(api *client.Client) (client.Question, error) { return api.Question(ctx, id) })
		if err != nil {
			return err
		}
		if q.Status != "open" {
			delete(r.openQuestions, id)
		}
	}
	return nil
}

func (r *lineSession) follow(ctx context.Context, id string) {
	post := func(update func() error) {
		select {
		case r.updates <- update:
		case <-ctx.Done():
		}
	}
	run, err := r.conn.Follow(ctx, id, 0, func(e trace.Event) {
		post(func() error {
			switch e.Type {
			case trace.QuestionAsked:
				r.openQuestions[e.ID] = true
				r.printer.Question(e)
			case trace.QuestionClosed:
				delete(r.openQuestions, e.ID)
			}
			return nil
		})
	})
	post(func() error {
		r.activeRuns--
		if err == nil {
			r.printer.Settled(run)
		}
		return err
	})
}
