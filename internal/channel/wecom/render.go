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
	src := decode.Repair(content.Markdown)
	switch {
	case !content.Plain:
		return markdown.EscapeTags(src)
	case strings.ContainsAny(src, markupChars): // WeCom accepts only Markdown, where only code is shown literally.
		return markdown.CodeBlock(src)
	}
	return src
}

func markDraft(content string) string {
	if end := strings.TrimRight(content, " \t"); strings.HasSuffix(end, "```") || strings.HasSuffix(end, "~~~") {
		return content + "\n" + draftMarker // Nothing may follow a closing fence on its line.
	}
	return content + draftMarker
}

// renderedSize returns an upper bound on the bytes of any frame or message that is rendered from src.
func renderedSize(src string) int {
	plain, formatted := render(channel.Content{Markdown: src, Plain: true}), render(channel.Content{Markdown: src})
	return max(len(plain), len(formatted)) + len("\n"+draftMarker)
}
