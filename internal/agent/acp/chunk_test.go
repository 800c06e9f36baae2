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

func usualChunks() [][]byte {
	return [][]byte{
		chunkLine("s", "plain"),
		chunkLine("s", `a\n\"b\" \\ \/ \u4f60 \ud83d\ude42 好`),
		chunkLine("s", "bad \xff byte"),
		[]byte(`{"params": {"update": {"sessionUpdate": "agent_thought_chunk", "messageId": "m", ` +
			`"content": {"type": "text", "text": "hmm"}}, "sessionId": "s"}, "method": "session/update"}` + "\r\n"),
	}
}

// checkAgainstJSON fails if the shortcut takes a line and reads it differently from encoding/json.
func checkAgainstJSON(t *testing.T, line []byte) (taken bool) {
	t.Helper()
	got, ok := scanChunk(line)
	if !ok {
		return false
	}
	var m incoming
	var n updateParams
	var block contentBlock
	if json.Unmarshal(line, &m) != nil || json.Unmarshal(m.Params, &n) != nil || json.Unmarshal(n.Update.Content, &block) != nil ||
		m.Method != methodUpdate || m.ID != nil || got.text != block.Text || got.thought != (n.Update.Type == updateThought) ||
		string(bytes.Runes(got.sessionID)) != n.SessionID {
		t.Errorf("read %q as %+v", line, got)
	}
	return true
}

func TestShortcutAgreesWithJSON(t *testing.T) {
	t.Parallel()
	for _, line := range usualChunks() {
		if !checkAgainstJSON(t, line) {
			t.Errorf("the shortcut missed %s", line)
		}
		for i := range line {
			checkAgainstJSON(t, line[:i])
			checkAgainstJSON(t, slices.Concat(line[:i], line[i+1:]))
			for _, extra := range []string{`"`, `\`, `,`, `}`, `{`, `:`, " ", "\t", "x", `"id":1,`, `"_meta":{},`} {
				checkAgainstJSON(t, slices.Concat(line[:i], []byte(extra), line[i:]))
			}
		}
	}
}

// listen returns a connection whose sessions all have turns with this host.
func listen(host agent.Host, sessionIDs ...string) *conn {
	p := newPeer(Defaults(), "", false)
	for _, id := range sessionIDs {
		p.turns[id] = &turn{host: host}
	}
	return newConn(nil, p)
}

func TestChunkOffTheShortcut(t *testing.T) {
	t.Parallel()
	host := new(agenttest.Host)
	listen(host, "s").handle(bytes.Replace(chunkLine("s", "hi"), []byte(`"content"`), []byte(`"_meta":{"n":1},"content"`), 1))
	if host.Text() != "hi" {
		t.Errorf("got %q", host.Events())
	}
}

type countingHost struct {
	agent.Host
	events int
}

func (h *countingHost) Observe(agent.Event) { h.events++ }

// BenchmarkChunks takes lines for 200 sessions to their host, beside a bare json.Unmarshal of each.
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
