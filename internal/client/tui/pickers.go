package tui

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/transcript"
)

// runsRefreshInterval is how often the list of runs is reloaded while it is open.
const runsRefreshInterval = time.Second

func toMenuItems[T any](page client.Page[T], show func(T) menuItem) client.Page[menuItem] {
	items := client.Page[menuItem]{Next: page.Next}
	for _, value := range page.Items {
		items.Items = append(items.Items, show(value))
	}
	return items
}

func newConversationPicker(s *session, open func(name string)) *picker {
	return newPicker(s, "Conversations").withLoader(func(ctx context.Context, api *client.Client, cursor string) (client.Page[menuItem], error) {
		page, err := api.Conversations(ctx, cursor, listPageSize)
		return toMenuItems(page, func(c client.Conversation) menuItem {
			latest := cmp.Or(c.Latest, &client.Run{})
			return menuItem{
				key: c.Name, label: cells.Line{transcript.StatusSymbol(latest.Status), cells.Plain.Span(" " + c.Name)},
				detail: fmt.Sprintf("%s  %s: %s", formatTime(latest.Created), c.Answerer, cells.Preview(latest.Prompt)), onSelect: func() { open(c.Name) },
			}
		}), err
	})
}

func newAgentPicker(s *session, choose func(name string)) *picker {
	return newPicker(s, "Agents").withLoader(func(ctx context.Context, api *client.Client, _ string) (client.Page[menuItem], error) {
		status, err := api.Status(ctx)
		return toMenuItems(client.Page[client.AgentStatus]{Items: status.Agents}, func(a client.AgentStatus) menuItem {
			return menuItem{key: a.Name, label: cells.Plain.Line(a.Name), detail: a.Kind, onSelect: func() { choose(a.Name) }}
		}), err
	})
}

func newRunPicker(s *session, open func(id string)) *picker {
	return newPicker(s, "Runs").withLoader(func(ctx context.Context, api *client.Client, cursor string) (client.Page[menuItem], error) {
		page, err := api.Runs(ctx, "", cursor, listPageSize)
		return toMenuItems(page, func(r client.Run) menuItem {
			symbol := transcript.StatusSymbol(r.Status)
			return menuItem{
				key: r.ID, label: cells.Line{symbol, symbol.Style.Span(fmt.Sprintf(" %-11s ", r.Status)), cells.Plain.Span(cmp.Or(r.Flow, r.Agent))},
				detail:   fmt.Sprintf("%s  %s  %s", formatTime(r.Created), cmp.Or(r.Chat, r.Schedule, r.Source), cells.Preview(cmp.Or(r.Prompt, r.Error))),
				onSelect: func() { open(r.ID) },
			}
		}), err
	}).refreshEvery(runsRefreshInterval)
}

func formatTime(t time.Time) string { return t.Local().Format("Jan _2 15:04") }

// keyHelp describes all keys except the usual editing keys of a shell.
var keyHelp = [][2]string{
	{"enter", "send"},
	{"alt+enter, ctrl+j", "new line"},
	{"up, down", "earlier messages"},
	{"/", "commands"},
	{"@", "attach a file"},
	{"tab", "complete"},
	{"y, r, n", "answer a question"},
	{"esc", "stop the turn, or go back"},
	{"pgup, pgdown", "scroll"},
	{"ctrl+home, ctrl+end", "first and last line"},
	{"ctrl+o, click", "unfold and fold"},
	{"ctrl+y", "copy an answer or code"},
	{"ctrl+g", "agents"},
	{"ctrl+t", "conversations"},
	{"ctrl+n", "new conversation"},
	{"ctrl+r", "runs"},
	{"ctrl+x", "stop the run being watched"},
	{"ctrl+l", "redraw"},
	{"ctrl+z", "suspend"},
	{"ctrl+c", "clear, stop or quit"},
	{"ctrl+d", "quit"},
}

func newHelpPicker(s *session) *picker {
	items := make([]menuItem, len(keyHelp))
	for i, key := range keyHelp {
		items[i] = menuItem{key: key[0], label: cells.Plain.Line(key[0]), detail: key[1], onSelect: func() {}}
	}
	return newPicker(s, "Keys", items...)
}
