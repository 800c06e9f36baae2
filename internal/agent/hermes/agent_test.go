package hermes_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/hermes"
	"errand/internal/agent/hermes/hermestest"
	"errand/internal/core/setting"
)

var everyAPI = []string{hermes.Runs, hermes.Responses, hermes.Chat}

func conformanceReply(request hermestest.Request) hermestest.Reply {
	wanted, _ := agenttest.ReplyTo(request.Prompt, request.Earlier)
	reply := hermestest.Reply{Chunks: wanted.Chunks, Cut: wanted.End == agenttest.Cut}
	for _, tool := range wanted.Tools {
		reply.Tools = append(reply.Tools, hermestest.Tool{ID: tool.ID, Name: tool.Title, Result: tool.Result, Failed: tool.Failed})
	}
	switch wanted.End {
	case agenttest.Fail:
		reply.Error = agenttest.FailureMessage
	case agenttest.Hang:
		reply.Gate = make(chan struct{})
	}
	return reply
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		api     string
		release hermestest.Release
		results bool // whether the API reports the results of tools
	}{
		"runs":       {hermes.Auto, hermestest.Recorded, false},
		"newer runs": {hermes.Auto, hermestest.Newer, true},
		"responses":  {hermes.Responses, hermestest.Recorded, true},
		"chat":       {hermes.Chat, hermestest.Recorded, false},
		"old chat":   {hermes.Auto, hermestest.Old, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agenttest.Run(t, agenttest.Harness{Tools: test.results, New: func(t *testing.T) agent.Agent {
				return newAgent(t, remote(hermestest.Start(t, hermestest.Options{Release: test.release, Script: conformanceReply}).URL, test.api))
			}})
		})
	}
}

func TestATurnsSettingsAndInstructionsAreSent(t *testing.T) {
	t.Parallel()
	for _, api := range everyAPI {
		server := hermestest.Start(t, hermestest.Options{Script: func(r hermestest.Request) hermestest.Reply {
			return hermestest.Reply{Chunks: []string{r.Model + " " + r.Effort + ": " + r.Instructions}}
		}})
		turn := agent.Turn{Prompt: "hi", Instructions: "Be brief.", Settings: setting.Values{Model: "other", Effort: "high"}}
		a, want := newAgent(t, remote(server.URL, api)), "other : Be brief."
		if names, _ := a.Adjustable(); slices.Contains(names, setting.Effort) != (api == hermes.Runs) {
			t.Errorf("%s offers %v", api, names)
		} else if api == hermes.Runs {
			want = "other high: Be brief."
		}
		if host, err := runTurn(t.Context(), t, a, turn); err != nil || host.Text() != want {
			t.Errorf("%s: %q, %v", api, host.Text(), err)
		}
		turn.Settings.Effort = "hihg"
		_, err := runTurn(t.Context(), t, a, turn)
		agenttest.WantError(t, err, agent.ErrNotStarted, `no effort "hihg"`)
	}
}

func TestEachConversationHasItsOwnMemory(t *testing.T) {
	t.Parallel()
	for _, api := range everyAPI {
		server := hermestest.Start(t, hermestest.Options{})
		a := newAgent(t, remote(server.URL+"/v1/", api))
		for _, key := range []string{"work/张三\n" + strings.Repeat("x", 300), "work/li", "work/li"} {
			if _, err := runTurn(t.Context(), t, a, agent.Turn{Key: key, Prompt: "hi"}); err != nil {
				t.Fatal(err)
			}
		}
		got := server.Requests()
		if got[0].API != api || got[0].Memory == got[1].Memory || got[1].Memory != got[2].Memory || (got[0].Model == "") != (api == hermes.Runs) {
			t.Errorf("%s: got %+v", api, got)
		}
	}
}

func TestResponsesAreChainedWhileHermesKeepsThem(t *testing.T) {
	t.Parallel()
	server := hermestest.Start(t, hermestest.Options{})
	a, turn := newAgent(t, remote(server.URL, hermes.Responses)), agent.Turn{Key: "a", Session: "s"}
	var earlier []string
	for i, chained := range []bool{false, true, false, true} {
		if i == 2 {
			server.Forget()
		}
		turn.Prompt = fmt.Sprint("turn ", i)
		if _, err := runTurn(t.Context(), t, a, turn); err != nil {
			t.Fatal(err)
		}
		if got := server.Await(i); got.Chained != chained || !slices.Equal(got.Earlier, earlier) {
			t.Errorf("got %+v", got)
		}
		turn.History, earlier = append(turn.History, agent.Exchange{Prompt: turn.Prompt, Answer: "ok"}), append(earlier, turn.Prompt)
	}
}

func TestProviderErrorsFailTheTurn(t *testing.T) {
	t.Parallel()
	const refusal = "HTTP 401: no such key as " + hermestest.Key
	for _, api := range everyAPI {
		_, err := ask(t, newAgent(t, remote(hermestest.Start(t, hermestest.Options{Script: always(hermestest.Reply{Error: refusal})}).URL, api)))
		expectError(t, err, nil, "HTTP 401: no such key as [secret]")
	}
	for text, fails := range map[string]bool{"HTTP 404 means not found.": false, "API call failed after 3 retries: timeout": true} {
		server := hermestest.Start(t, hermestest.Options{Script: always(hermestest.Reply{Chunks: []string{text}})})
		if _, err := ask(t, newAgent(t, remote(server.URL, hermes.Responses))); (err != nil) != fails {
			t.Errorf("%q, which cost tokens, gave %v", text, err)
		}
	}
}

func TestSecretsOfTheHomeAreMasked(t *testing.T) {
	t.Parallel()
	const key, provider = hermestest.Key, "sk-provider-0123456789"
	server := hermestest.Start(t, hermestest.Options{Release: hermestest.Newer, Script: always(hermestest.Reply{
		Tools:  []hermestest.Tool{{ID: "c", Name: "terminal", Command: "echo " + key, Result: provider}},
		Chunks: []string{"it is " + key[:9], key[9:] + ", or hermes"},
	})})
	home := hermestest.NewHome(t, map[string]string{".env": envFor(portOf(server.URL)) + "SOME_API_KEY=" + provider})
	for _, api := range everyAPI {
		s := local(home)
		s.API = api
		host, err := ask(t, newAgent(t, s))
		seen := fmt.Sprint(host.Events(), host.Permissions())
		if err != nil || host.Text() != "it is [secret], or hermes" || strings.Contains(seen, key) || strings.Contains(seen, provider) {
			t.Errorf("%s: got %s, %v", api, seen, err)
		}
	}
}

func TestFiles(t *testing.T) {
	t.Parallel()
	file := func(name, data string) agent.File {
		f := agent.File{Name: name, Path: filepath.Join(t.TempDir(), name)}
		write(t, f.Path, data)
		return f
	}
	image, report, notes := file("a.png", "\x89PNG\r\n\x1a\n"), file("b.pdf", "%PDF-1.7"), file("c.txt", "a note")
	for name, test := range map[string]struct {
		local         bool
		api           string
		file          agent.File
		over          string // the API that is used, or empty if the turn is refused
		images        int
		promptOrError string
	}{
		"a local run reads an image":      {true, hermes.Auto, image, hermes.Runs, 0, image.Path},
		"a local chat is sent an image":   {true, hermes.Chat, image, hermes.Chat, 1, "look"},
		"a local chat reads a document":   {true, hermes.Chat, report, hermes.Chat, 0, report.Path},
		"a remote image goes by response": {false, hermes.Auto, image, hermes.Responses, 1, "look"},
		"remote text goes in the prompt":  {false, hermes.Auto, notes, hermes.Runs, 0, "a note"},
		"a remote run takes no image":     {false, hermes.Runs, image, "", 0, "takes none"},
		"nor a remote Hermes a document":  {false, hermes.Auto, report, "", 0, `"b.pdf"`},
		"a chat would cut long text":      {false, hermes.Chat, file("d.txt", strings.Repeat("x", 70_000)), "", 0, "keep only 65536"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := hermestest.Start(t, hermestest.Options{})
			s := remote(server.URL, test.api)
			if test.local {
				s.Home = string(homeOf(t, server))
			}
			_, err := runTurn(t.Context(), t, newAgent(t, s), agent.Turn{Prompt: "look", Files: []agent.File{test.file}})
			if test.over == "" {
				expectError(t, err, agent.ErrNotStarted, test.promptOrError)
			} else if got := server.Requests(); err != nil || got[0].API != test.over || len(got[0].Images) != test.images || !strings.Contains(got[0].Prompt, test.promptOrError) {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestOldChatToolsEndAtOnce(t *testing.T) {
	t.Parallel()
	reply := hermestest.Reply{Tools: []hermestest.Tool{{Name: "search"}, {Name: "search"}}, Chunks: []string{"hello"}}
	server := hermestest.Start(t, hermestest.Options{Release: hermestest.Old, Script: always(reply)})
	ended := agenttest.EventsOf[agent.ToolEnded](expectEcho(t, newAgent(t, remote(server.URL, hermes.Auto))))
	if len(ended) != 2 || ended[0].ID == ended[1].ID {
		t.Errorf("got %v", ended)
	}
}

func TestSettingsValidation(t *testing.T) {
	t.Parallel()
	faults := func(s *hermes.Settings) (keys []string) {
		s.Check(func(key, _ string) { keys = append(keys, key) })
		return keys
	}
	if got := faults(hermes.Defaults()); got != nil {
		t.Errorf("the defaults have faults in %q", got)
	}
	got := faults(&hermes.Settings{Profile: "../other", Home: "here", URL: "host:1", Key: "k\n"})
	if want := []string{"profile", "home", "url", "key", "start_timeout", "idle_timeout"}; !slices.Equal(got, want) {
		t.Errorf("got faults in %q, want %q", got, want)
	}
}
