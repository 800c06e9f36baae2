package feishu

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

// A contentPart is the content of a simple message, or one part of a line in a rich-text message.
type contentPart struct {
	Tag, Text, Href, Language string
	UserID                    string `json:"user_id"`
	UserName                  string `json:"user_name"`
	Emoji                     string `json:"emoji_type"`
	ImageKey                  string `json:"image_key"`
	FileKey                   string `json:"file_key"`
	FileName                  string `json:"file_name"`
}

// A contentReader converts one message's content to text and attachments.
type contentReader struct {
	messageID   string
	mentions    mentions
	lines       []string
	heard       string
	attachments []channel.Attachment
}

// readContent returns a message with only Text, Heard, Attachments and Unsupported set.
func readContent(messageID, kind, content string, mentioned mentions, botID string) channel.Message {
	r := contentReader{messageID: messageID, mentions: mentioned}
	r.read(kind, []byte(content))
	text := strings.Join(r.lines, "\n")
	m := channel.Message{Text: strings.TrimSpace(mentioned.replacer(botID).Replace(text)), Heard: r.heard, Attachments: r.attachments}
	if text+m.Heard == "" && len(m.Attachments) == 0 {
		m.Unsupported = fmt.Sprintf("%.32s", cmp.Or(kind, "message"))
	}
	return m
}

// read decodes as much as it can. It ignores JSON errors, so that one part with an unexpected shape does not
// hide the rest.
func (r *contentReader) read(kind string, content []byte) {
	switch kind {
	case "audio":
		var whole struct {
			contentPart
			Heard string `json:"speech_to_text"`
		}
		_ = json.Unmarshal(content, &whole)
		if r.heard = whole.Heard; r.heard == "" && whole.FileKey != "" {
			r.attachments = append(r.attachments, channel.Attachment{Ref: resourceRef("file", r.messageID, whole.FileKey), Voice: true})
		}
	case "location":
		var place struct{ Name, Latitude, Longitude string }
		_ = json.Unmarshal(content, &place)
		r.addText(channel.Describe("Location", place.Name, "latitude "+place.Latitude+", longitude "+place.Longitude))
	case "vote":
		var poll struct {
			Topic   string
			Options []string
		}
		_ = json.Unmarshal(content, &poll)
		r.addText(channel.Describe("Poll", append([]string{poll.Topic}, poll.Options...)...))
	case "text", "image", "file", "media":
		var whole contentPart
		_ = json.Unmarshal(content, &whole)
		r.addLine(whole)
	case "post":
		var post struct {
			Title   string
			Content [][]contentPart
			// Original keeps the Markdown of a post, which Content reduces to plain runs of text.
			Original [][]contentPart `json:"content_v2"`
		}
		_ = json.Unmarshal(content, &post)
		if len(post.Original) > 0 {
			post.Content = post.Original
		}
		r.addText(post.Title)
		for _, line := range post.Content {
			r.addLine(line...)
		}
	case "interactive":
		var whole struct {
			Header   struct{ Title cardText }
			Body     cardElement
			Elements []cardElement // used by the older card format
		}
		_ = json.Unmarshal(content, &whole)
		r.addText(whole.Header.Title.Content)
		r.addElements(whole.Body)
		r.addElements(whole.Elements...)
	}
}

func (r *contentReader) addText(text string) {
	if text != "" {
		r.lines = append(r.lines, text)
	}
}

func (r *contentReader) addElements(elements ...cardElement) {
	for _, e := range elements {
		if e.Tag != "button" {
			r.addText(cmp.Or(e.Content, e.Text.Content))
			r.addElements(e.Elements...)
			r.addElements(e.Columns...)
		}
	}
}

// addLine adds the text and attachments of one line. A line with only attachments adds no text.
func (r *contentReader) addLine(parts ...contentPart) {
	var line strings.Builder
	attached := len(r.attachments)
	for _, p := range parts {
		switch {
		case p.FileKey != "": // Checked first, because a video also has a cover image.
			r.attachments = append(r.attachments, channel.Attachment{Ref: resourceRef("file", r.messageID, p.FileKey), Name: p.FileName})
		case p.ImageKey != "":
			r.addImage(p.ImageKey)
		case p.Tag == "at":
			line.WriteString(r.mentions.text(p.UserID, p.UserName))
		case p.Tag == "md":
			line.WriteString(r.readMarkdown(p.Text))
		default:
			line.WriteString(p.markdown())
		}
	}
	if line.Len() > 0 || len(r.attachments) == attached {
		r.lines = append(r.lines, line.String())
	}
}

func (r *contentReader) addImage(key string) {
	r.attachments = append(r.attachments, channel.Attachment{Ref: resourceRef("image", r.messageID, key)})
}

// markdownTagPattern matches code, a mention, or an image that Feishu stores.
var markdownTagPattern = regexp.MustCompile("(?s:```.*?```)|`[^`\n]+`" + `|<at\s+user_id\s*=\s*"([^"]+)">([^<]*)</at>|!\[[^\]\n]*\]\((img_[\w-]+)\)`)

// readMarkdown converts the mentions in text, and moves its images to the attachments. It leaves code as it is.
func (r *contentReader) readMarkdown(text string) string {
	return markdownTagPattern.ReplaceAllStringFunc(text, func(tag string) string {
		parts := markdownTagPattern.FindStringSubmatch(tag)
		switch userID, name, imageKey := parts[1], parts[2], parts[3]; {
		case userID != "":
			return r.mentions.text(userID, name)
		case imageKey != "":
			r.addImage(imageKey)
			return ""
		}
		return tag
	})
}

func (p contentPart) markdown() string {
	switch p.Tag {
	case "a":
		if p.Text == "" || p.Text == p.Href {
			return p.Href
		}
		return "[" + p.Text + "](" + p.Href + ")"
	case "code_block":
		return strings.Replace(markdown.CodeBlock(p.Text), "\n", strings.ToLower(p.Language)+"\n", 1)
	case "emotion":
		return "[" + p.Emoji + "]"
	case "hr":
		return "---"
	}
	return p.Text
}

// An openID identifies a person or a bot. In JSON it is a string, or an object that also has their other ids.
type openID string

func (id *openID) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(id)) == nil {
		return nil
	}
	return json.Unmarshal(data, &struct {
		ID *string `json:"open_id"`
	}{(*string)(id)})
}

// A mention maps a placeholder in a message's text, such as @_user_1, to a person.
type mention struct {
	Key, Name string
	ID        openID
}

type mentions []mention

func (ms mentions) contains(id string) bool {
	return slices.ContainsFunc(ms, func(m mention) bool { return string(m.ID) == id })
}

// text returns the placeholder for a mention of id, which replacer turns into a name. id may be a placeholder
// already. If there is none, text uses the given name.
func (ms mentions) text(id, name string) string {
	if i := slices.IndexFunc(ms, func(m mention) bool { return string(m.ID) == id }); i >= 0 {
		id = ms[i].Key
	}
	if strings.HasPrefix(id, "@_") {
		return id
	}
	return "@" + cmp.Or(name, id)
}

// replacer returns a Replacer that turns each placeholder into a name, and removes mentions of the bot.
func (ms mentions) replacer(botID string) *strings.Replacer {
	longestFirst := func(a, b mention) int { return len(b.Key) - len(a.Key) } // @_user_1 is a prefix of @_user_10.
	var pairs []string
	for _, m := range slices.SortedFunc(slices.Values(ms), longestFirst) {
		switch {
		case !strings.HasPrefix(m.Key, "@_") || len(m.Key) > maxIDLength:
		case string(m.ID) == botID:
			pairs = append(pairs, m.Key+" ", "", m.Key, "")
		default:
			pairs = append(pairs, m.Key, fmt.Sprintf("@%.64s", m.Name))
		}
	}
	return strings.NewReplacer(append(pairs, "@_all", "@all")...)
}
