package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

// defaultRequest is the text of an assignment, and of a mention that has no text.
const defaultRequest = "Please take care of this."

// assignedAtOpening is how soon after an issue is opened an assignment belongs to the same action.
const assignedAtOpening = 5 * time.Second

// A readState says what has been passed on from one issue.
type readState struct {
	readAt time.Time
	// passed holds the comments that the inbox has, each with the time of its last edit.
	passed    map[commentID]time.Time
	announced bool
}

// read passes on an issue's new comments.
func (r *reader) read(ctx context.Context, i issue) error {
	began, since := r.client.Now(), r.positions[i.repo].since()
	state := cmp.Or(r.issues[i.ref], &readState{passed: map[commentID]time.Time{}})
	if !state.announced && !i.created.Before(since) {
		if err := r.announce(ctx, i); err != nil {
			return err
		}
		state.announced = true
	}
	comments, err := r.api.comments(ctx, &i)
	if errors.Is(err, channel.ErrResponseTooLarge) { // Anyone can cause this, and it would fail every later poll.
		r.log.Warn("ignored an issue whose comments are too large; delete the largest, and ask again", "issue", i.ref, "error", err)
		state.readAt, r.issues[i.ref] = began, state
		return nil
	} else if err != nil {
		return err
	}
	slices.SortStableFunc(comments, func(a, b comment) int { return a.published.Compare(b.published) })
	first := comment{id: commentID{kind: opening}, author: i.author, body: i.body, published: i.created}
	p := page{issue: i, bot: r.botLogin, comments: append([]comment{first}, comments...)}

	var messages []channel.Message
	var fresh []comment
	for n, c := range p.comments {
		if edited, known := state.passed[c.id]; known && edited.Equal(c.edited) || later(c.published, c.edited).Before(since) {
			continue
		}
		fresh = append(fresh, c)
		var m *channel.Message
		channel.GuardEvent(r.log, func() { m = p.message(c) })
		if m == nil {
			continue
		}
		if !m.Ambient {
			if err := r.api.complete(ctx, &p, &c); err != nil {
				return err
			}
			m.Discussion = p.discussion(c, r.pullName)
			m.Edited = m.Edited || c.id.kind == opening && !editTime(i.created, p.edited).IsZero() ||
				slices.ContainsFunc(p.otherEditors(c.author, p.comments[n].editors), func(editor string) bool { return editor != unknownEditor })
		}
		messages = append(messages, *m)
	}
	if err := channel.Store(ctx, r.inbox, messages); err != nil {
		return err
	}
	for _, c := range fresh {
		state.passed[c.id] = c.edited
	}
	state.readAt, r.issues[i.ref] = began, state
	return nil
}

// A page is an issue with its comments, oldest first. The first is the issue's own text.
type page struct {
	issue
	bot      string
	comments []comment
	// remarks is built at first use, and shared by the page's messages.
	remarks []channel.Remark
}

func (p *page) isOwn(c comment) bool { return strings.EqualFold(c.author.login, p.bot) }

// message returns nil for a comment that can mean nothing to the bot.
func (p *page) message(c comment) *channel.Message {
	if p.isOwn(c) || c.author.isBot || strings.HasPrefix(c.body, markerPrefix) {
		return nil
	}
	m := &channel.Message{
		ID: c.id.String(), Sender: c.author.login, Edited: !c.edited.IsZero(),
		ReplyTo: channel.Address{Chat: p.String(), Group: true, Reply: c.thread},
	}
	if c.id.kind == assignment {
		_, _, openedWithMention := parseBody(p.body, p.bot)
		isRepeat := openedWithMention && c.author == p.author && c.published.Sub(p.created) < assignedAtOpening
		if isRepeat || !slices.ContainsFunc(c.assignees, func(login string) bool { return strings.EqualFold(login, p.bot) }) {
			return nil
		}
		m.Text = defaultRequest
		return m
	}

	text, quote, mentioned := parseBody(c.body, p.bot)
	switch {
	case mentioned:
		m.Text, m.Quote = cmp.Or(text, defaultRequest), quote
	case c.id.kind != opening && strings.IndexAny(text, "/!／！") == 0:
		m.Text, m.Quote, m.Ambient = text, quote, true
		m.TakesCommands = slices.ContainsFunc(p.comments, p.isOwn) // Elsewhere, a command is for another bot.
	default:
		return nil
	}
	return m
}

// otherEditors leaves out the author and the bot. GitHub's GraphQL API names an App without the suffix that it has elsewhere.
func (p *page) otherEditors(of author, editors []string) []string {
	return slices.DeleteFunc(slices.Clone(editors), func(editor string) bool {
		return strings.EqualFold(editor, of.login) || strings.EqualFold(editor, p.bot) || strings.EqualFold(editor+"[bot]", p.bot)
	})
}

func (p *page) discussion(c comment, pullName string) *channel.Discussion {
	if p.remarks == nil {
		for _, c := range p.comments {
			p.remarks = append(p.remarks, channel.Remark{
				ID: c.id.String(), Author: c.author.login, Text: markdown.VisibleText(c.body), Own: p.isOwn(c), Lines: c.lines, Published: c.published, Edited: c.edited,
				Editors: p.otherEditors(c.author, c.editors),
			})
		}
		first := &p.remarks[0]
		first.Text, first.Edited = strings.TrimSpace("# "+markdown.VisibleText(p.title)+"\n\n"+first.Text), later(p.edited, p.mayBeEdited)
		first.Editors = p.otherEditors(p.author, p.editors)
	}
	end, _ := slices.BinarySearchFunc(p.comments[1:], c.published.Add(1), func(c comment, t time.Time) int { return c.published.Compare(t) })
	d := &channel.Discussion{Subject: "issue " + p.String(), URL: p.url, At: c.published, Remarks: p.remarks[:1+end], Lines: c.lines}
	if p.isPull {
		d.Subject = pullName + " " + p.String()
	}
	if c.id.kind == opening { // The message has the text already.
		d.Remarks = []channel.Remark{{Author: c.author.login, Text: "# " + markdown.VisibleText(p.title), Editors: p.remarks[0].Editors}}
	}
	return d
}
