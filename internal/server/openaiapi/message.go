package openaiapi

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"errand/internal/core/errs"
	"errand/internal/storage/blob"
)

// The roles of a message.
const (
	roleSystem    = "system"
	roleUser      = "user"
	roleAssistant = "assistant"
)

const noClientToolsReason = "an agent uses its own tools, and cannot call the client's"

// A message is one message of a request, independent of the endpoint.
type message struct {
	role, text string
	files      []upload
}

type upload struct {
	name string
	data []byte
}

// An inputItem is a message as a client sends it. In Responses, Type can also name other kinds of item.
type inputItem struct {
	Type      string            `json:"type"`
	Role      string            `json:"role"`
	Content   content           `json:"content"`
	ToolCalls []json.RawMessage `json:"tool_calls"`
}

// A content is a list of parts in JSON, or a single string.
type content []contentPart

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]contentPart)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

// A contentPart has its file fields under "file" in Chat Completions, and at the top level in Responses.
type contentPart struct {
	Type     string     `json:"type"`
	Text     string     `json:"text"`
	Refusal  string     `json:"refusal"`
	ImageURL reference  `json:"image_url"`
	File     fileFields `json:"file"`
	fileFields
}

type fileFields struct {
	Name string `json:"filename"`
	Data string `json:"file_data"`
}

// A reference is a string in JSON, or an object with a url or an id.
type reference string

func (r *reference) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(r))
	}
	var object struct{ URL, ID string }
	err := json.Unmarshal(data, &object)
	*r = reference(cmp.Or(object.URL, object.ID))
	return err
}

// parseMessages converts and validates input items. param names their parameter in errors.
func parseMessages(param string, items []inputItem) (messages []message, err error) {
	uploads := 0
	for i, item := range items {
		where, m := fmt.Sprintf("%s[%d]", param, i), message{role: item.Role}
		switch {
		case item.Type == "reasoning": // Clients send back other models' reasoning unchanged.
			continue
		case item.Type != "" && item.Type != "message":
			return nil, unsupportedParam(where, fmt.Sprintf("it is a %.40q, and only messages can be passed to an agent", item.Type))
		case m.role == "tool" || m.role == "function" || len(item.ToolCalls) > 0:
			return nil, unsupportedParam(where, noClientToolsReason)
		case m.role == "developer":
			m.role = roleSystem
		case m.role != roleSystem && m.role != roleUser && m.role != roleAssistant:
			return nil, invalidParam(where+".role", "the role of %s must be system, developer, user or assistant", where)
		}
		if err := m.setContent(item.Content, &uploads); errs.IsRefusal(err) {
			return nil, err
		} else if err != nil {
			return nil, invalidParam(where+".content", "%s: %v", where, err)
		}
		messages = append(messages, m)
	}
	return messages, nil
}

// setContent sets a message's text and files. uploads counts the files of the whole request.
func (m *message) setContent(parts content, uploads *int) error {
	var texts []string
	for _, p := range parts {
		switch p.Type {
		case "text", "input_text", "output_text", "refusal":
			texts = append(texts, p.Text+p.Refusal)
		case "image_url", "input_image", "file", "input_file":
			*uploads++
			if *uploads > blob.MaxCount {
				return errs.Refuse(errs.ErrTooLarge, "a request can have at most %d images and files", blob.MaxCount)
			}
			data, err := p.decode()
			if err != nil {
				return err
			}
			m.files = append(m.files, upload{cmp.Or(p.Name, p.File.Name, fmt.Sprintf("file-%d", *uploads)), data})
		default:
			return fmt.Errorf("a part of type %.40q cannot be passed to an agent; send text, images and files", p.Type)
		}
	}
	m.text = strings.Join(texts, "\n\n")
	return nil
}

// decode returns the bytes of an image or a file. Both come as a data URL, or a file as plain base64.
func (p contentPart) decode() (data []byte, err error) {
	source := cmp.Or(p.Data, p.File.Data)
	if source != "" && !strings.Contains(source, ":") {
		source = "data:;base64," + source
	}
	header, payload, _ := strings.Cut(cmp.Or(source, string(p.ImageURL)), ",")
	header = strings.ToLower(header)
	switch {
	case !strings.HasPrefix(header, "data:"):
		return nil, errors.New("an image or a file must come as a data URL, since Errand fetches no URL for a client and has no file ids")
	case strings.HasSuffix(header, ";base64"):
		data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(payload, "=\r\n"))
	default:
		payload, err = url.PathUnescape(payload)
		data = []byte(payload)
	}
	if err != nil {
		return nil, fmt.Errorf("a data URL cannot be decoded: %w", err)
	}
	if len(data) == 0 {
		return nil, errors.New("an image or a file is empty")
	}
	return data, nil
}
