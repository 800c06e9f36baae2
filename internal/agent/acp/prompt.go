package acp

import (
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"errand/internal/agent"
)

// maxImageBytes is the limit on the total size of the images in one prompt. Further images are sent as links.
const maxImageBytes = 20 << 20

type mediaBlock struct {
	Type     string `json:"type"`
	MimeType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

type linkBlock struct {
	Type     string `json:"type"`
	URI      string `json:"uri"`
	Name     string `json:"name"`
	MimeType string `json:"mimeType,omitempty"`
}

// promptBlocks converts a turn's prompt and files to content blocks.
func promptBlocks(turn agent.Turn, acceptsImages, acceptsAudio bool) ([]any, error) {
	var blocks []any
	addText := func(text string) {
		blocks = append(blocks, contentBlock{Type: "text", Text: agent.EscapeMentions(text, turn.Dir)})
	}
	if !turn.AllowCommand {
		turn.Prompt = agent.PlainText(turn.Prompt)
	}
	if turn.Prompt != "" || len(turn.Files) == 0 {
		addText(turn.Prompt)
	}
	remaining := int64(maxImageBytes)
	for _, file := range turn.Files {
		info, err := os.Stat(file.Path)
		if err != nil {
			return nil, fmt.Errorf("attach %q: %w", file.Name, err)
		}
		block := mediaBlock{Type: "image", MimeType: file.MediaType}
		if file.Voice {
			if !acceptsAudio {
				return nil, agent.ErrNoAudio
			}
			block.Type, block.MimeType = "audio", "audio/"+path.Base(file.MediaType) // A container is detected as application/ogg or video/mp4.
		}
		if (file.Voice || acceptsImages && agent.IsModelImage(file.MediaType)) && info.Size() <= remaining {
			if block.Data, err = os.ReadFile(file.Path); err != nil {
				return nil, fmt.Errorf("attach %q: %w", file.Name, err)
			}
			remaining -= info.Size()
			blocks = append(blocks, block)
			continue
		}
		// An agent may silently skip a link that it cannot open, so the path is also sent as text.
		addText(fmt.Sprintf("\n\nThe attached file %q is at %s\n", file.Name, file.Path))
		blocks = append(blocks, linkBlock{Type: "resource_link", URI: fileURI(file.Path), Name: file.Name, MimeType: file.MediaType})
	}
	return blocks, nil
}

func fileURI(path string) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	return uri.String()
}
