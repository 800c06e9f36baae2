package acp_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
)

const replayFlag = "-replay"

// A recordedLine is one line of a real agent's transcript.
type recordedLine struct {
	From string          `json:"from"`
	Raw  json.RawMessage `json:"msg"`
	wireMessage
}

type wireMessage struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct{ SessionID string }
	Result struct {
		Outcome struct{ Outcome, OptionID string }
	}
	Error struct{ Code int }
}

func readRecording(path string) []recordedLine {
	data, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	var lines []recordedLine
	for text := range bytes.Lines(data) {
		var line recordedLine
		if err := json.Unmarshal(text, &line); err != nil {
			log.Fatal(err)
		}
		if err := json.Unmarshal(line.Raw, &line.wireMessage); err != nil {
			log.Fatal(err)
		}
		lines = append(lines, line)
	}
	return lines
}

// replay acts as the agent in a recording, and exits if the client's answers differ from the recorded
// answers. It skips recorded requests that this client does not send. It invents responses to setup requests
// that the recording lacks.
func replay(path string) {
	lines, input := readRecording(path), bufio.NewScanner(os.Stdin)
	next := func() (m wireMessage) {
		if !input.Scan() || json.Unmarshal(input.Bytes(), &m) != nil {
			os.Exit(0)
		}
		return m
	}
	ids := map[string]json.RawMessage{} // maps recorded request ids to the client's ids
	var got *wireMessage
	for _, line := range lines {
		if line.From == "agent" {
			var fields map[string]json.RawMessage
			_ = json.Unmarshal(line.Raw, &fields)
			if line.Method != "" {
				fmt.Printf("%s\n", line.Raw)
			} else if fields["id"] = ids[string(line.ID)]; fields["id"] != nil {
				_ = json.NewEncoder(os.Stdout).Encode(fields)
			}
			continue
		}
		if got == nil {
			got = new(next())
		}
		for ; got.Method != line.Method && slices.Contains([]string{"initialize", "session/list", "session/new", "session/set_mode"}, got.Method); got = new(next()) {
			fmt.Printf(`{"id":%s,"result":{"protocolVersion":1,"sessionId":%q}}`+"\n", got.ID, line.Params.SessionID)
		}
		if got.Method == "session/resume" && line.Method == "session/load" {
			fmt.Printf(`{"id":%s,"error":{"code":-32603,"message":"not recorded"}}`+"\n", got.ID)
			got = new(next())
		}
		switch {
		case got.Method != line.Method && (line.Method == "session/list" || line.Method == "session/resume"):
			continue
		case got.Method != line.Method || got.Result != line.Result || got.Error != line.Error:
			log.Fatalf("got %s, recorded %s", input.Bytes(), line.Raw)
		case line.Method != "":
			ids[string(line.ID)] = got.ID
		}
		got = nil
	}
	next()
}
