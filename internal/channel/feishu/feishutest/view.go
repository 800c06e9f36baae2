package feishutest

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

const maxTables = 3

var (
	gfm = goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	// mentionTag matches a mention anywhere, even in code, because Feishu does not document where it ignores
	// one.
	mentionTag = regexp.MustCompile(`(?i)<at\s[^>]*>`)
)

// A view is what a client shows for a card or for rich text.
type view struct {
	lines [][]textRun // a rich-text message as it was sent
	channeltest.Frame
	source string
	tables int
	// values maps each button's label to the value that a click sends.
	values map[string]json.RawMessage
}

type cardConfig struct {
	Streaming bool      `json:"streaming_mode"`
	Shared    bool      `json:"update_multi"`
	Summary   plainText `json:"summary,omitzero"`
}

type card struct {
	Schema string     `json:"schema"`
	Config cardConfig `json:"config"`
	Body   element    `json:"body"`
}

type element struct {
	Tag       string    `json:"tag,omitempty"`
	ID        string    `json:"element_id,omitempty"`
	Content   string    `json:"content,omitempty"`
	Text      plainText `json:"text,omitzero"`
	FlexMode  string    `json:"flex_mode,omitempty"`
	Width     string    `json:"width,omitempty"`
	Columns   []element `json:"columns,omitempty"`
	Elements  []element `json:"elements,omitempty"`
	Behaviors []struct {
		Type  string          `json:"type"`
		Value json.RawMessage `json:"value"`
	} `json:"behaviors,omitempty"`
}

type plainText struct {
	Tag     string `json:"tag,omitempty"`
	Content string `json:"content"`
}

func viewCard(source string) (view, response) {
	var c card
	if !channeltest.DecodeStrict(source, &c) || c.Schema != "2.0" || !c.Config.Shared || len(c.Body.Elements) == 0 {
		return view{}, badCard
	}
	v := view{source: source, values: map[string]json.RawMessage{}}
	v.Open, v.Triggered = c.Config.Streaming, mentionTag.FindAllString(c.Config.Summary.Content, -1)
	failure := v.addElements(c.Body.Elements)
	if v.tables > maxTables {
		failure = tooManyTables
	}
	return v, failure
}

// withText returns the card's view after the content of one top-level element is replaced.
func (v view) withText(id, content string) (view, response) {
	var c card
	channeltest.DecodeStrict(v.source, &c)
	for i, e := range c.Body.Elements {
		if e.ID == id {
			c.Body.Elements[i].Content, c.Config.Streaming = content, v.Open
			return viewCard(encode(c))
		}
	}
	return view{}, badCardParameter
}

func (v *view) addElements(elements []element) (failure response) {
	for _, e := range elements {
		switch {
		case e.Tag == "markdown":
			failure = v.addMarkdown(e.Content)
		case e.Tag == "div" && e.Text.Tag == "plain_text":
			v.addText(e.Text.Content)
		case e.Tag == "column_set":
			failure = v.addElements(e.Columns)
		case e.Tag == "column":
			failure = v.addElements(e.Elements)
		case e.Tag == "button" && e.Text.Tag == "plain_text" && len(e.Behaviors) == 1 && e.Behaviors[0].Type == "callback":
			var value struct{ Errand string }
			if json.Unmarshal(e.Behaviors[0].Value, &value) != nil {
				return badCard
			}
			v.values[e.Text.Content] = e.Behaviors[0].Value
			v.Buttons = append(v.Buttons, channel.Button{Label: e.Text.Content, Value: value.Errand})
		default:
			return badCard
		}
		if failure.code != 0 {
			break
		}
	}
	return failure
}

type textRun struct {
	Tag  string `json:"tag"`
	Text string `json:"text"`
}

func viewRichText(content string) (v view, failure response) {
	var post map[string]struct {
		Title   string
		Content [][]textRun
	}
	if !channeltest.DecodeStrict(content, &post) || len(post["zh_cn"].Content) == 0 {
		return v, badParameter
	}
	v.lines = post["zh_cn"].Content
	for _, line := range v.lines {
		for _, run := range line {
			if run.Tag == "text" {
				v.addText(run.Text)
			} else if run.Tag != "md" || v.addMarkdown(run.Text).code != 0 {
				return v, badParameter
			}
		}
	}
	return v, response{}
}

func (v *view) addText(s string) {
	v.Text += strings.ReplaceAll(s, "\u200b", "")
	v.Triggered = append(v.Triggered, mentionTag.FindAllString(s, -1)...)
}

// addMarkdown treats any HTML as one of Feishu's own tags.
func (v *view) addMarkdown(markdown string) (failure response) {
	v.addText(markdown)
	source := []byte(markdown)
	_ = ast.Walk(gfm.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *extast.Table:
			v.tables++
		case *ast.Image:
			if !strings.HasPrefix(string(node.Destination), "img_") {
				failure = badImageKey
			}
		case *ast.RawHTML:
			v.Triggered = append(v.Triggered, string(node.Segments.Value(source)))
		case *ast.HTMLBlock:
			v.Triggered = append(v.Triggered, string(node.Lines().Value(source)))
		}
		return ast.WalkContinue, nil
	})
	return failure
}
