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
const listPageSize = 100

// A pageLoader returns a page of items. It runs concurrently with Update.
type pageLoader func(ctx context.Context, api *client.Client, cursor string) (client.Page[menuItem], error)

// A picker is a full-screen menu that the user filters by typing.
type picker struct {
	*session
	ctx   context.Context
	close context.CancelFunc
	title string

	load pageLoader
	all  []menuItem
	// next is the cursor of the next page, or empty after the last page.
	next    string
	loading bool

	filter editor.Editor
	menu   menu
}

func newPicker(s *session, title string, items ...menuItem) *picker {
	p := &picker{session: s, title: title, all: items, menu: menu{items: items}}
	p.ctx, p.close = context.WithCancel(s.ctx)
	return p
}

// withLoader makes the picker load its items page by page, as they are needed.
func (p *picker) withLoader(source pageLoader) *picker {
	p.load = source
	p.loadPage()
	return p
}

func (p *picker) fetch(cursor string, then func(client.Page[menuItem])) {
	request(p.ctx, p.session, func(api *client.Client) (client.Page[menuItem], error) { return p.load(p.ctx, api, cursor) }, then)
}

func (p *picker) loadPage() {
	p.loading = true
	p.fetch(p.next, func(page client.Page[menuItem]) {
		p.all, p.next, p.loading = append(p.all, page.Items...), page.Next, false
		p.menu.items = append(p.menu.items, p.matching(page.Items)...)
		p.prefetch()
	})
}

func (p *picker) prefetch() {
	if p.next != "" && !p.loading && p.menu.cursor+listPageSize/2 > len(p.menu.items) {
		p.loadPage()
	}
}

// refreshEvery reloads the first page at an interval.
func (p *picker) refreshEvery(interval time.Duration) *picker {
	p.after(interval, func() {
		p.fetch("", func(page client.Page[menuItem]) {
			if !p.loading {
				fresh := map[string]bool{}
				for _, item := range page.Items {
					fresh[item.key] = true
				}
				p.all = slices.Concat(page.Items, slices.DeleteFunc(slices.Clone(p.all), func(old menuItem) bool { return fresh[old.key] }))
				p.menu.set(p.matching(p.all))
			}
			p.refreshEvery(interval)
		})
	})
	return p
}

func (p *picker) matching(items []menuItem) []menuItem {
	words := strings.Fields(strings.ToLower(p.filter.Text()))
	return slices.DeleteFunc(slices.Clone(items), func(i menuItem) bool {
		text := strings.ToLower(i.key + " " + i.label.String() + " " + i.detail)
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
}

// handleKey handles every key except Esc and Enter.
func (p *picker) handleKey(key tea.KeyPressMsg) {
	if !p.menu.handleKey(key.String()) {
		p.filter.HandleKey(key.String())
		p.addFilter(key.Text)
	}
	p.prefetch()
}

// addFilter appends text to the filter.
func (p *picker) addFilter(text string) {
	const maxFilter = 200
	if len(p.filter.Text())+len(text) <= maxFilter {
		_ = p.filter.Insert(text) // The filter is far below the editor's limit.
	}
	p.menu = menu{items: p.matching(p.all)}
}

// view returns a line with the title and the filter, followed by the items. x is the cursor's column.
func (p *picker) view(layout cells.Layout, height int) (lines []cells.Line, x int) {
	title := p.title + " ❯ "
	filter, x, _, _ := p.filter.View(layout.Narrow(layout.Measure(title)), 1)
	lines = append([]cells.Line{append((cells.Accent | cells.Bold).Line(title), filter[0]...), nil}, p.menu.view(layout, max(1, height-2))...)
	if len(p.menu.items) == 0 && !p.loading {
		lines = append(lines, cells.Muted.Line("  There is none."))
	}
	return lines, layout.Measure(title) + x
}
