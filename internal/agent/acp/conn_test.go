package acp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
)

func chunkLine(sessionID, text string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"%s",`+
		`"update":{"content":{"text":"%s","type":"text"},"sessionUpdate":"agent_message_chunk"}}}`+"\n", sessionID, text)
}

// listen returns a connection on which each session has a running turn with this host.
func listen(host agent.Host, sessionIDs ...string) *conn {
	p := newPeer(Defaults(), nil, "", nil, false)
	for _, id := range sessionIDs {
		p.turns[id] = &turn{host: host}
	}
	return newConn(nil, p)
}

func TestChunkWithUnknownFields(t *testing.T) {
	t.Parallel()
	host := new(agenttest.Host)
	listen(host, "s").handle(bytes.Replace(chunkLine("s", "hi"), []byte(`"content"`), []byte(`"_meta":{"n":1},"content"`), 1))
	if host.Text() != "hi" {
		t.Errorf("got %q", host.Events())
	}
}

func TestChunkEscapesAndKeyOrder(t *testing.T) {
	t.Parallel()
	host := new(agenttest.Host)
	c := listen(host, "s")
	c.handle(chunkLine("s", `a\n\"b\" \\ \/ \u4f60 \ud83d\ude42 好`))
	c.handle(chunkLine("s", "bad \xff byte"))
	c.handle([]byte(`{"params": {"update": {"sessionUpdate": "agent_thought_chunk", "messageId": "m", ` +
		`"content": {"type": "text", "text": "hmm"}}, "sessionId": "s"}, "method": "session/update"}` + "\r\n"))
	want := []agent.Event{agent.Text("a\n\"b\" \\ / 你 🙂 好"), agent.Text("bad \uFFFD byte"), agent.Thought("hmm")}
	if got := host.Events(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

type countingHost struct {
	agent.Host
	events int
}

func (h *countingHost) Observe(agent.Event) { h.events++ }

// BenchmarkChunks measures passing chunks of 200 sessions to their host, and compares it with json.Unmarshal alone.
func BenchmarkChunks(b *testing.B) {
	var ids []string
	var lines [][]byte
	for i := range 200 {
		ids = append(ids, fmt.Sprintf("%026d", i))
		lines = append(lines, chunkLine(ids[i], "w0123 "))
	}
	b.Run("adapter", func(b *testing.B) {
		host := new(countingHost)
		c := listen(host, ids...)
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			c.handle(lines[i%len(lines)])
		}
		if host.events != b.N {
			b.Fatalf("%d of %d chunks arrived", host.events, b.N)
		}
	})
	b.Run("unmarshal", func(b *testing.B) {
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			var m struct {
				Method string
				Params struct {
					SessionID string
					Update    struct{ Content struct{ Text string } }
				}
			}
			if err := json.Unmarshal(lines[i%len(lines)], &m); err != nil {
				b.Fatal(err)
			}
		}
	})
}
