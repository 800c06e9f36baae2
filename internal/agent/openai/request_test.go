package openai_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/openai"
	"errand/internal/agent/openai/openaitest"
)

const png = "\x89PNG\r\n\x1a\npixels"

func file(t *testing.T, name, data string) agent.File {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
		t.Fatal(err)
	}
	return agent.File{Name: name, MediaType: "application/octet-stream", Path: path}
}

func TestImagesAndTextFilesReachTheModel(t *testing.T) {
	t.Parallel()
	inEachDialect(t, func(t *testing.T, api string) {
		server := openaitest.Start(t, openaitest.Echo)
		turn := agent.Turn{Prompt: "look", Files: []agent.File{file(t, "shot", png), file(t, "notes.md", "你好")}}
		if err := new(agenttest.Host).RunTurn(t.Context(), t, onLoopback(t, settingsFor(api, server.URL)), turn); err != nil {
			t.Fatal(err)
		}
		got, image := server.Await(0), "data:image/png;base64,"+base64.StdEncoding.EncodeToString([]byte(png))
		if got.Prompt() != "look\n\n<file name=\"notes.md\">\n你好\n</file>" || !slices.Equal(got.Images, []string{image}) {
			t.Errorf("the model was asked %+v", got)
		}
	})
}

func TestTextFilesAreDecodedByTheirByteOrderMark(t *testing.T) {
	t.Parallel()
	for _, content := range []string{"\xef\xbb\xbfhi", "\xff\xfeh\x00i\x00"} {
		var req openai.Request
		if err := req.Attach([]agent.File{file(t, "a.txt", content)}); err != nil || req.Prompt != "<file name=\"a.txt\">\nhi\n</file>" {
			t.Errorf("got %q, %v", req.Prompt, err)
		}
	}
}

func TestOtherFilesFailTheTurn(t *testing.T) {
	t.Parallel()
	server := openaitest.New(t, openaitest.Echo)
	half := file(t, "half.txt", strings.Repeat("x", 200<<10))
	for says, files := range map[string][]agent.File{
		`"a.pdf": this agent takes only images`: {file(t, "a.pdf", "%PDF-1.7 plain so far")},
		"UTF-8 text":                            {file(t, "gbk.txt", "\xc4\xe3\xba\xc3")},
		"limited to 256 KiB":                    {half, half},
		"limited to 20 MiB":                     {file(t, "big.png", png+strings.Repeat("x", 20<<20))},
		"send the file again":                   {{Name: "gone", Path: filepath.Join(t.TempDir(), "gone")}},
	} {
		err := new(agenttest.Host).RunTurn(t.Context(), t, inMemory(t, server), agent.Turn{Prompt: "look", Files: files})
		expectError(t, err, agent.ErrNotStarted, says)
	}
	if got := server.Requests(); len(got) > 0 {
		t.Errorf("%d prompts left without their files", len(got))
	}
}
