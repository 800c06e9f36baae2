package wecom

import (
	"strings"

	"errand/internal/channel"
	"errand/internal/text/decode"
	"errand/internal/text/markdown"
)

const (
	// draftMarker is a zero-width space that ends every frame except the final one. WeCom drops a final frame
	// that equals the previous frame. Marking the drafts avoids that and leaves the answer unchanged.
	draftMarker = "\u200b"
	// markupChars are the characters that can start inline markup, a heading or a quotation.
	markupChars = "\\`*_~[<>#|&"
)

func newMarkdownMessage(content channel.Content) outgoingMessage {
	return outgoingMessage{MsgType: "markdown", Markdown: textContent{render(content)}}
}

func newStreamFrame(id string, frame channel.Frame) streamFrame {
	content := render(frame.Content)
	if !frame.Done {
		content = markDraft(content)
	}
	return streamFrame{ID: id, Finish: frame.Done, Content: content}
}

func render(content channel.Content) string {
	content.Markdown = decode.Repair(content.Markdown) // The size function counts the repaired text.
	if !content.Plain {
		return markdown.EscapeTags(content.Markdown)
	}
	// WeCom accepts only Markdown, so plain text goes into a code block to be shown literally.
	fence := strings.Repeat("`", fenceLength(content.Markdown))
	if fence == "" {
		return content.Markdown
	}
	return fence + "\n" + content.Markdown + "\n" + fence
}

// fenceLength returns how many backticks a code fence around s needs, or zero if s has no markup.
func fenceLength(s string) int {
	if !strings.ContainsAny(s, markupChars) {
		return 0
	}
	length, run := 3, 0
	for i := range len(s) {
		if s[i] != '`' {
			run = 0
			continue
		}
		run++
		length = max(length, run+1)
	}
	return length
}

func markDraft(content string) string {
	if end := strings.TrimRight(content, " \t"); strings.HasSuffix(end, "```") || strings.HasSuffix(end, "~~~") {
		return content + "\n" + draftMarker // Nothing may follow a closing fence on its line.
	}
	return content + draftMarker
}

// renderedSize returns an upper bound on the bytes of any frame or message that is rendered from src.
func renderedSize(src string) int {
	src = decode.Repair(src)
	plain := len(src)
	if fence := fenceLength(src); fence > 0 {
		plain += 2 * (fence + len("\n"))
	}
	return max(plain, len(markdown.EscapeTags(src))) + len("\n"+draftMarker)
}
