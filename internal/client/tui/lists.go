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
const runsRefresh = time.Second

func itemsOf[T any](page client.Page[T], show func(T) item) client.Page[item] {
	items := client.Page[item]{Next: page.Next}
	for _, one := range page.Items {
		items.Items = append(items.Items, show(one))
	}
	return items
}

func pickConversation(s *session, open func(name string)) *picker {
	return newPicker(s, "Conversations").from(func(ctx context.Context, api *client.Client, cursor string) (client.Page[item], error) {
		page, err := api.Conversations(ctx, cursor, listPage)
		return itemsOf(page, func(c client.Conversation) item {
			latest := cmp.Or(c.Latest, &client.Run{})
			return item{
				key: c.Name, label: cells.Line{transcript.Sign(latest.Status), cells.Plain.Span(" " + c.Name)},
				detail: fmt.Sprintf("%s  %s: %s", when(latest.Created), c.Answerer, cells.Gist(latest.Prompt)), pick: func() { open(c.Name) },
			}
		}), err
	})
}

func pickAgent(s *session, choose func(name string)) *picker {
	return newPicker(s, "Agents").from(func(ctx context.Context, api *client.Client, _ string) (client.Page[item], error) {
		status, err := api.Status(ctx)
		return itemsOf(client.Page[client.AgentStatus]{Items: status.Agents}, func(a client.AgentStatus) item {
			return item{key: a.Name, label: cells.Plain.Line(a.Name), detail: a.Kind, pick: func() { choose(a.Name) }}
		}), err
	})
}

func pickRun(s *session, open func(id string)) *picker {
	return newPicker(s, "Runs").from(func(ctx context.Context, api *client.Client, cursor string) (client.Page[item], error) {
		page, err := api.Runs(ctx, "", cursor, listPage)
		return itemsOf(page, func(r client.Run) item {
			sign := transcript.Sign(r.Status)
			return item{
				key: r.ID, label: cells.Line{sign, sign.Style.Span(fmt.Sprintf(" %-11s ", r.Status)), cells.Plain.Span(cmp.Or(r.Flow, r.Agent))},
				detail: fmt.Sprintf("%s  %s  %s", when(r.Created), cmp.Or(r.Chat, r.Schedule, r.Source), cells.Gist(cmp.Or(r.Prompt, r.Error))),
				pick:   func() { open(r.ID) },
			}
		}), err
	}).refreshEvery(runsRefresh)
}

func when(t time.Time) string { return t.Local().Format("Jan _2 15:04") }

// keyHelp describes all keys except the usual editing keys of a shell.
var keys = [][2]string{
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

func showKeys(s *session) *picker {
	items := make([]item, len(keys))
	for i, key := range keys {
		items[i] = item{key: key[0], label: cells.Plain.Line(key[0]), detail: key[1], pick: func() {}}
	}
	return newPicker(s, "Keys", items...)
}
