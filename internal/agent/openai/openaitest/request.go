package openaitest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

type chatBody struct {
	Model         string       `json:"model"`
	Messages      []RawMessage `json:"messages"`
	Stream        bool         `json:"stream"`
	Effort        string       `json:"reasoning_effort"`
	StreamOptions *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type responsesBody struct {
	Model        string                  `json:"model"`
	Instructions string                  `json:"instructions"`
	Input        []RawMessage            `json:"input"`
	Store        bool                    `json:"store"`
	Reasoning    struct{ Effort string } `json:"reasoning"`
	Stream       bool                    `json:"stream"`
}

// A RawMessage is a message as the client sent it. Its content is a string or an array of parts.
type RawMessage struct {
	Role    string          `json:"role"`
	Content json.RawMessage `json:"content"`
	Type    string          `json:"type"`
	Phase   string          `json:"phase"`
}

// Decode decodes a request's JSON body. An unknown field is an error.
func Decode(r *http.Request, body any) error {
	raw, err := io.ReadAll(r.Body) // net/http detects a disconnect only after the body is read.
	if err != nil {
		return err
	}
	if r.Header.Get("Content-Type") != "application/json" {
		return errors.New("the content type is not application/json")
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	return decoder.Decode(body)
}

func decode(r *http.Request, responses bool) (request Request, model string, err error) {
	var chat chatBody
	if responses {
		var body responsesBody
		err = Decode(r, &body)
		chat = chatBody{Model: body.Model, Messages: body.Input, Stream: body.Stream}
		if body.Instructions != "" {
			request.Messages = []Message{{"system", body.Instructions}}
		}
	} else {
		err = Decode(r, &chat)
	}
	if chat.StreamOptions != nil && !chat.Stream {
		err = errors.New("stream_options needs stream")
	}
	if err != nil {
		return request, "", err
	}
	messages, images, err := ReadMessages(chat.Messages, responses)
	request.Messages, request.Images = append(request.Messages, messages...), images
	request.Client, request.Responses, request.Stream = r.RemoteAddr, responses, chat.Stream
	request.WantsUsage = chat.StreamOptions != nil && chat.StreamOptions.IncludeUsage
	return request, chat.Model, err
}

// ReadMessages validates the order of messages as strictly as the chat templates of local models do. It also
// checks that each part is valid in the dialect.
func ReadMessages(raw []RawMessage, responses bool) (messages []Message, images []string, err error) {
	want := "user"
	for i, message := range raw {
		text, attached, err := readContent(message.Content, responses)
		switch {
		case err != nil:
			return nil, nil, err
		case message.Type != "" && !responses, responses && message.Role == "assistant" && message.Type != "message":
			return nil, nil, errors.New("only a response's messages have a type, and an assistant's must have one")
		case message.Phase != "" && (!responses || message.Role != "assistant"):
			return nil, nil, errors.New("only an assistant's message in a response has a phase")
		case i == 0 && message.Role == "system":
		case message.Role != want || text == "" && attached == nil:
			return nil, nil, fmt.Errorf("got %s, want a message from %s with content", message, want)
		case want == "user":
			want = "assistant"
		default:
			want = "user"
		}
		messages, images = append(messages, Message{message.Role, text}), append(images, attached...)
	}
	if want == "user" {
		return nil, nil, errors.New("the last message is not the user's")
	}
	return messages, images, nil
}

func readContent(raw json.RawMessage, responses bool) (text string, images []string, err error) {
	if json.Unmarshal(raw, &text) == nil {
		return text, nil, nil
	}
	var parts []struct {
		Type, Text string
		Image      json.RawMessage `json:"image_url"`
	}
	if err := json.Unmarshal(raw, &parts); err != nil {
		return "", nil, err
	}
	for _, part := range parts {
		var image struct{ URL string }
		switch {
		case responses && part.Type == "input_text", !responses && part.Type == "text":
			text += part.Text
			continue
		case responses && part.Type == "input_image":
			err = json.Unmarshal(part.Image, &image.URL)
		case !responses && part.Type == "image_url":
			err = json.Unmarshal(part.Image, &image)
		}
		if err != nil || !strings.HasPrefix(image.URL, "data:image/") {
			return "", nil, fmt.Errorf("a part of type %q is not supported, or holds no image", part.Type)
		}
		images = append(images, image.URL)
	}
	return text, images, nil
}
