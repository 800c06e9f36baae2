package tui

import (
	"context"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/editor"
)

// listPageSize is how many items are fetched at a time.
const listPage = 100

// A pageLoader returns a page of items. It runs concurrently with Update.
type source func(ctx context.Context, api *client.Client, cursor string) (client.Page[item], error)

// A picker is a full-screen menu that the user filters by typing.
type picker struct {
	*session
	ctx   context.Context
	close context.CancelFunc
	title string

	source source
	all    []item
	// next is the cursor of the next page, or empty after the last page.
	next    string
	loading bool

	filter editor.Editor
	menu   menu
}

func newPicker(s *session, title string, items ...item) *picker {
	p := &picker{session: s, title: title, all: items, menu: menu{items: items}}
	p.ctx, p.close = context.WithCancel(s.ctx)
	return p
}

// withLoader makes the picker load its items page by page, as they are needed.
func (p *picker) from(source source) *picker {
	p.source = source
	p.loadPage()
	return p
}

func (p *picker) fetch(cursor string, then func(client.Page[item])) {
	request(p.ctx, p.session, func(api *client.Client) (client.Page[item], error) { return p.source(p.ctx, api, cursor) }, then)
}

func (p *picker) loadPage() {
	p.loading = true
	p.fetch(p.next, func(page client.Page[item]) {
		p.all, p.next, p.loading = append(p.all, page.Items...), page.Next, false
		p.menu.items = append(p.menu.items, p.matching(page.Items)...)
		p.loadAhead()
	})
}

func (p *picker) loadAhead() {
	if p.next != "" && !p.loading && p.menu.at+listPage/2 > len(p.menu.items) {
		p.loadPage()
	}
}

// refreshEvery reloads the first page at an interval.
func (p *picker) refreshEvery(interval time.Duration) *picker {
	p.after(interval, func() {
		p.fetch("", func(page client.Page[item]) {
			if !p.loading {
				fresh := map[string]bool{}
				for _, item := range page.Items {
					fresh[item.key] = true
				}
				p.all = slices.Concat(page.Items, slices.DeleteFunc(slices.Clone(p.all), func(old item) bool { return fresh[old.key] }))
				p.menu.set(p.matching(p.all))
			}
			p.refreshEvery(interval)
		})
	})
	return p
}

func (p *picker) matching(items []item) []item {
	words := strings.Fields(strings.ToLower(p.filter.Text()))
	return slices.DeleteFunc(slices.Clone(items), func(i item) bool {
		text := strings.ToLower(i.key + " " + i.label.String() + " " + i.detail)
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
}

// handleKey handles every key except Esc and Enter.
func (p *picker) press(key tea.KeyPressMsg) {
	if !p.menu.press(key.String()) {
		p.filter.Press(key.String())
		p.narrow(key.Text)
	}
	p.loadAhead()
}

// addFilter appends text to the filter.
func (p *picker) narrow(text string) {
	const maxFilter = 200
	if len(p.filter.Text())+len(text) <= maxFilter {
		_ = p.filter.Insert(text) // The filter is far below the editor's limit.
	}
	p.menu = menu{items: p.matching(p.all)}
}

// view returns a line with the title and the filter, followed by the items. x is the cursor's column.
func (p *picker) view(ruler cells.Ruler, height int) (lines []cells.Line, x int) {
	title := p.title + " ❯ "
	filter, x, _, _ := p.filter.View(ruler.Less(ruler.Measure(title)), 1)
	lines = append([]cells.Line{append((cells.Accent | cells.Bold).Line(title), filter[0]...), nil}, p.menu.view(ruler, max(1, height-2))...)
	if len(p.menu.items) == 0 && !p.loading {
		lines = append(lines, cells.Muted.Line("  There is none."))
	}
	return lines, ruler.Measure(title) + x
}
