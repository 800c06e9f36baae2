// Package acptest is a scripted ACP agent that runs as a child process: the test binary, started again.
//
//	func TestMain(m *testing.M) {
//		acptest.Main()
//		m.Run()
//	}
//
//	settings.Command = acptest.Command(acptest.NoResume)
//
// It is strict. A client that breaks the protocol, such as by a request before initialize, a relative
// cwd or a second prompt on a busy session, makes it exit with status 70 and the reason on stderr.
//
// Sessions are files in the folder .acptest of their cwd, so a new process can resume or load them.
// Loading replays every earlier prompt and answer. A prompt is stored as soon as it arrives.
//
// # Directives
//
// A prompt holds directives, which run in order; then the turn ends normally. One starts with
// @@ and runs to the next, or to the end of its line. Other text is ignored. An argument is a word,
// or a string in Go's syntax. A prompt with no directive is repeated as the answer, unless it is
// one of agenttest's.
//
//	@@say PIECE…         send each piece as a chunk of the answer
//	@@count N            send N chunks: "0 ", "1 ", …
//	@@big N              send one chunk of N times "x"
//	@@think PIECE…       send thoughts
//	@@plan ITEM…         send a plan
//	@@tool TITLE RESULT  run a tool
//	@@fail TITLE RESULT  run a tool that fails
//	@@ask KIND [path=PATH] [command=LINE] [only=always]
//	                     ask to use a tool of an ACP kind, such as edit or execute, and say the kind
//	                     of the option chosen, or "cancelled". The kind and path come in an update
//	                     before the request; "always" is offered first, or alone.
//	@@call METHOD        make a request of the client, and say the code of its error
//	@@mcp TOOL [JSON]    call a tool of the session's MCP server, and say its text, after "error: " if it failed
//	@@retry              make the next tool call that is broken off once more
//	@@tools              say the names of that server's tools
//	@@token FILE         say its Authorization header, and write that to FILE, and its URL to FILE.url
//	@@mode [MODE]        switch to a mode and announce it; or, with no argument, say the current mode
//	@@settings           say the model, the effort and the mode
//	@@after SCRIPT       run these directives after the turn has ended
//	@@background SCRIPT  the same, as a background task of Claude Code
//	@@break              answer all later prompts with an internal error, until the process ends
//	@@usage IN OUT       report these tokens at the end
//	@@next SCRIPT        run these directives for the session's next prompt, if that has none
//	@@once               skip the next directive if an earlier prompt of the session had @@once
//	@@form TEXT SCHEMA   ask for a form, and say the action and the content of the answer
//	@@message ID TEXT    say a text as a part of the message with this id
//	@@cost CENTS CODE    report the session's running cost, in the currency with this code
//	@@recall             say the session's earlier prompts, one a line
//	@@env                say the environment, one NAME=VALUE a line
//	@@traceparent        say the traceparent in the prompt's _meta
//	@@pid                say the process id
//	@@child [detached]   start a process that ignores SIGTERM, in a session of its own if detached,
//	                     and say its id
//	@@gate ADDR [LABEL]  tell a Gate that the turn has got this far, and wait to be let through
//	@@pause MS           wait for that many milliseconds
//	@@hang               wait until cancelled
//	@@deaf               ignore cancels for the rest of the turn
//	@@stall              read no input after the next line
//	@@noise              print a line that is not JSON, and messages of unknown kinds
//	@@stop REASON        end the turn with this stop reason
//	@@error MESSAGE      end the turn with an error
//	@@crash [MESSAGE]    print the message on stderr, and exit with status 3
//
// For example:
//
//	@@think hmm @@tool grep "two hits" @@say "It is " done.
package acptest

import (
	"os"
	"slices"
)

// An Option changes how the agent behaves.
type Option string

// The options of Command.
const (
	// NoResume leaves out session/resume, and NoLoad session/load.
	NoResume Option = "no-resume"
	NoLoad   Option = "no-load"
	// LateReplay replays a session after the answer to session/load.
	LateReplay Option = "late-replay"
	// Mute is not an ACP agent: it reads its input and writes nothing but "pid N" on stderr.
	Mute Option = "mute"
	// Banner prints BannerText first.
	Banner Option = "banner"
	// Images accepts images and audio. The prompt shows each as "[TYPE of N bytes]", and a link as "[URI]".
	Images Option = "images"
	// NoModes leaves out session/set_mode. Otherwise a session opens in the mode "auto", and accepts any mode.
	NoModes Option = "no-modes"
	// Controls offers the models big and small, the efforts low and high, modes and commands.
	Controls Option = "controls"
	// LoggedOut refuses to open sessions, with the error for a missing login.
	LoggedOut Option = "logged-out"
	// ExpiredConnection is opencode with an internal connection that has always just expired. Unless it directly
	// follows session/list, a new session or a prompt fails, and the answer to a request is dropped.
	ExpiredConnection Option = "expired-connection"
)

// BannerText is the line that Banner prints.
const BannerText = "Welcome to the scripted agent!"

const (
	agentFlag = "-acptest.agent"
	childFlag = "-acptest.child"
)

// Command returns the command that runs the agent. The test binary's TestMain must call Main.
func Command(options ...Option) []string {
	command := []string{executable(), agentFlag}
	for _, option := range options {
		command = append(command, string(option))
	}
	return command
}

// Main acts as the agent and exits if the process was started by a Command. Otherwise it returns.
func Main() {
	if len(os.Args) < 2 {
		return
	}
	switch os.Args[1] {
	case agentFlag:
		newServer().serve()
		os.Exit(0)
	case childFlag:
		runChild()
		os.Exit(0)
	}
}

func hasOption(option Option) bool { return slices.Contains(os.Args[2:], string(option)) }

func executable() string {
	path, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	return path
}
