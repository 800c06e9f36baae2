package agenttest

import (
	"fmt"
	"os"
	"strings"
)

// A Reply tells a scripted back end what to send, in the order of the fields.
type Reply struct {
	// Tools are first all started, and then all ended, in order.
	Tools []Tool
	// Chunks are the answer. Each chunk is sent immediately, as a separate message.
	Chunks []string
	End    Ending
}

// A Tool is a call that needs no permission.
type Tool struct {
	ID, Title, Result string
	Failed            bool
}

// An Ending is what a back end does after its last chunk.
type Ending int

const (
	// Finish ends the turn normally.
	Finish Ending = iota
	// Fail reports a protocol-level error, with FailureMessage as its text.
	Fail
	// Cut exits the process or closes the stream without reporting an end.
	Cut
	// Hang sends nothing more until the turn is cancelled.
	Hang
)

// FailureMessage is the error message for Fail.
const FailureMessage = "the scripted back end is out of credit"

// Each of the suite's prompts is one of these words, followed by an argument.
const (
	sayPrompt    = "conformance:say"
	streamPrompt = "conformance:stream"
	recallPrompt = "conformance:recall"
	markerPrompt = "conformance:witness"
	toolsPrompt  = "conformance:tools"
	failPrompt   = "conformance:fail"
	cutPrompt    = "conformance:cut"
	hangPrompt   = "conformance:hang"
)

// ReplyTo returns the reply to one of the suite's prompts, and false for any other prompt. earlier has the
// previous prompts of the session, oldest first. ReplyTo keeps no state, so the back end may be another
// process.
func ReplyTo(prompt string, earlier []string) (Reply, bool) {
	word, argument, _ := strings.Cut(prompt, " ")
	reply := Reply{Chunks: []string{argument}}
	switch word {
	case sayPrompt:
	case streamPrompt:
		reply.Chunks = stressChunks(argument)
	case recallPrompt:
		reply.Chunks = []string{formatHistory(earlier...)}
	case markerPrompt:
		// The folder proves that the prompt arrived, even if the adapter reports nothing.
		if err := os.Mkdir(argument, 0o700); err != nil {
			return Reply{Chunks: []string{err.Error()}, End: Fail}, true
		}
	case toolsPrompt:
		reply.Tools = scriptedTools()
	case failPrompt:
		reply.End = Fail
	case cutPrompt:
		reply.End = Cut
	case hangPrompt:
		reply.End = Hang
	default:
		return Reply{}, false
	}
	return reply, true
}

// stressChunks returns chunks that are more numerous and larger than common queues and buffers allow. Some of
// them look like protocol framing.
func stressChunks(label string) []string {
	pieces := []string{"first", " ", "\n\n", "data: [DONE]\r\n", `{"a": "\n"}`, "你好🙂", "again", "again", strings.Repeat("long ", 40_000)}
	for i := range 2000 {
		pieces = append(pieces, fmt.Sprintf(" %s-%d", label, i))
	}
	return pieces
}

func formatHistory(prompts ...string) string {
	return "earlier: [" + strings.Join(prompts, "; ") + "]"
}

func scriptedTools() []Tool {
	return []Tool{
		{ID: "call-1", Title: "search", Result: "three matches"},
		{ID: "call-2", Title: "fetch", Result: "no such page", Failed: true},
	}
}
