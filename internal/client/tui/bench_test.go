package tui

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"errand/internal/client"
	"errand/internal/client/tui/reconnect"
	"errand/internal/client/tui/transcript"
	"errand/internal/core/trace"
)

// modelWithHistory returns a model of 120 by 40 cells that has the given number of messages and no server.
func modelWithHistory(messages int) *model {
	m := newModel(context.Background(), Options{Conn: reconnect.New(nil, nil), Conversation: "talk"})
	m.Update(tea.WindowSizeMsg{Width: 120, Height: 40})
	output, _ := json.Marshal(sample)
	page := client.Page[client.Run]{Items: make([]client.Run, messages/2)}
	for i := range page.Items {
		page.Items[i] = client.Run{Status: "succeeded", Prompt: "Review it.", Output: output}
	}
	m.conversation.showPage(page)
	return m
}

func startStreaming(m *model, start string) *transcript.Turn {
	turn := m.conversation.Append("Go on.")
	turn.Apply(trace.Event{Type: trace.Text, Detail: trace.Detail{Text: start}})
	m.View()
	return turn
}

// streamFrames measures frames while an answer is streamed. The answer begins with start, and each frame
// appends 16 bytes of the repeated text.
func streamFrames(b *testing.B, messages int, start, text string) {
	const piece, framesPerAnswer = 16, 500
	m, more := modelWithHistory(messages), strings.Repeat(text, piece*framesPerAnswer/len(text)+1)
	var turn *transcript.Turn
	for frame := 0; b.Loop(); frame = (frame + 1) % framesPerAnswer {
		if frame == 0 { // Start again, so that the answer's size stays the same.
			b.StopTimer()
			m = modelWithHistory(messages)
			turn = startStreaming(m, start)
			b.StartTimer()
		}
		m.Update(callback(func() {
			turn.Apply(trace.Event{Type: trace.Text, Detail: trace.Detail{Text: more[frame*piece:][:piece]}})
		}))
		m.View()
	}
}

func BenchmarkFrame(b *testing.B) {
	for _, shape := range []struct{ name, head, text string }{
		{"mixed", "", sample + "\n\n"},
		{"code", "```go\n", "\tfor _, x := range xs { total += weigh(x, \"数字\") } // one of many\n"},
		{"table", "| a | b | c |\n|-|-|-|\n", "| `unit` | ✅ 通过 | all of them on the first try |\n"},
		{"line", "", "words and **words** "},
	} {
		for _, kB := range []int{10, 1000} {
			b.Run(fmt.Sprintf("answer/%s/%dkB", shape.name, kB), func(b *testing.B) {
				streamFrames(b, 0, shape.head+strings.Repeat(shape.text, kB*1000/len(shape.text)), shape.text)
			})
		}
	}
	for _, messages := range []int{10, 10_000} {
		b.Run(fmt.Sprintf("history/stream/%d", messages), func(b *testing.B) { streamFrames(b, messages, sample, sample+"\n\n") })
		b.Run(fmt.Sprintf("history/resize/%d", messages), func(b *testing.B) {
			m := modelWithHistory(messages)
			m.View()
			m.conversation.ScrollPages(-messages / 10)
			for frame := 0; b.Loop(); frame++ {
				m.Update(tea.WindowSizeMsg{Width: 100 + frame%20, Height: 40})
				m.View()
			}
		})
	}
}
