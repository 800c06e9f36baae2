package openai

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"errand/internal/agent"
	"errand/internal/text/decode"
)

// The limits on the total size of the files in one turn.
const (
	maxImageBytes = 20 << 20
	maxTextBytes  = 256 << 10
)

// A Request is the input for a model, in either dialect.
type Request struct {
	Model, Effort, System string
	History               []agent.Exchange
	Prompt                string

	// Store asks the server to keep the response, so that a later request can set Previous instead of
	// History. Only the Responses dialect supports these two fields.
	Store    bool
	Previous string

	// OnEvent, if set, receives the named events that are not part of the dialect.
	OnEvent func(name string, data []byte)

	images []string // data URLs
	// repeatable means that the request has no effect but its answer.
	repeatable bool
}

// A Message is one entry of a conversation.
type Message struct {
	Role string `json:"role"`
	// Content is a string, or a list of parts in the dialect's format.
	Content any `json:"content"`
}

// Messages converts a history to messages.
func Messages(history []agent.Exchange) []Message {
	messages := make([]Message, 0, 2*len(history)+1)
	for _, earlier := range history {
		// Some servers refuse an empty message, and others refuse two user messages in a row.
		if earlier.Prompt != "" && earlier.Answer != "" {
			messages = append(messages, Message{"user", earlier.Prompt}, Message{"assistant", earlier.Answer})
		}
	}
	return messages
}

// HasImages reports whether any image is attached.
func (req *Request) HasImages() bool { return len(req.images) > 0 }

// Attach adds images to the request, and appends text files to the prompt. Any other file is an error. It
// looks at the content of a file, because chat platforms often report the wrong media type.
func (req *Request) Attach(files []agent.File) error {
	imageBytesLeft, textBytesLeft := maxImageBytes, maxTextBytes
	for _, file := range files {
		refuse := func(format string, args ...any) error {
			return agent.Mark(fmt.Errorf("attach %q: %w", file.Name, fmt.Errorf(format, args...)), agent.ErrNotStarted)
		}
		data, err := readStart(file.Path, max(imageBytesLeft, textBytesLeft)+1)
		if err != nil {
			return refuse("%w; send the file again", err)
		}
		switch kind := http.DetectContentType(data); {
		case agent.IsModelImage(kind):
			if imageBytesLeft -= len(data); imageBytesLeft < 0 {
				return refuse("a turn's images are limited to %d MiB; send fewer or smaller ones", maxImageBytes>>20)
			}
			req.images = append(req.images, "data:"+kind+";base64,"+base64.StdEncoding.EncodeToString(data))
		case strings.HasPrefix(kind, "text/") && len(data) > textBytesLeft:
			return refuse("a turn's text files are limited to %d KiB; send the part that matters", maxTextBytes>>10)
		default:
			// A PDF file can be valid UTF-8, so the media type is checked too.
			text, err := decode.File(data)
			if err != nil || !strings.HasPrefix(kind, "text/") {
				return refuse("this agent takes only images (PNG, JPEG, GIF, WebP) and UTF-8 text; send it as one of those")
			}
			textBytesLeft -= len(data)
			req.Prompt = strings.TrimLeft(fmt.Sprintf("%s\n\n<file name=%q>\n%s\n</file>", req.Prompt, file.Name, text), "\n")
		}
	}
	return nil
}

// IsImage reports whether Attach would treat a file as an image.
func IsImage(file agent.File) bool {
	start, err := readStart(file.Path, 512)
	return err == nil && agent.IsModelImage(http.DetectContentType(start))
}

func readStart(path string, size int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(size)))
}
