package command

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"errand/internal/agent"
)

// The size limits of a prompt in an argument, in bytes. They are a little below the systems' limits.
const (
	MaxArgument        = 120 << 10
	MaxWindowsArgument = 30 << 10
)

// invocation returns the command line and the standard input for a turn.
func (a *Agent) invocation(turn agent.Turn) (argv []string, input string, err error) {
	argv = slices.Concat(a.settings.Command, a.settings.EffectArgs.forEffects(turn.Effects))
	prompt := buildPrompt(turn)
	if !turn.AllowCommand || a.product() == Text { // A command must start its prompt.
		prompt = agent.InstructionsBlock(turn.Instructions) + prompt
	}
	prompt = a.escape(prompt, turn)
	if a.settings.Prompt != AsArgument {
		return argv, prompt, nil
	}
	program, _ := a.locate(turn.Dir) // Starting the program reports this error.
	if prompt, err = promptArgument(prompt, program, runtime.GOOS == "windows"); err != nil {
		return nil, "", fmt.Errorf("give %s its prompt as an argument: %w; set prompt: %s", a.name(), err, OnStdin)
	}
	return append(argv, prompt), "", nil
}

// escape keeps a coding agent from running a prompt as a command, and from reading the files that
// the prompt mentions. Any other program gets the prompt unchanged.
func (a *Agent) escape(prompt string, turn agent.Turn) string {
	product := a.product()
	if product == Text {
		return prompt
	}
	if !turn.AllowCommand {
		prompt = agent.PlainText(prompt)
	}
	if product == "gemini" || product == "qwen" || product == JSON {
		// These two take any "@" as a mention, and search the folder for a similar name.
		return strings.NewReplacer(`\@`, `\@`, "@", `\@`).Replace(prompt)
	}
	return agent.EscapeMentions(prompt, turn.Dir)
}

// product returns the coding agent that the command line names, or else the output format.
func (a *Agent) product() string {
	for _, arg := range a.settings.Command[:min(2, len(a.settings.Command))] { // The first may be node or npx.
		name, _, _ := strings.Cut(filepath.Base(arg), ".")
		if dialects[name] != nil {
			return name
		}
	}
	return a.settings.Output
}

// promptArgument makes a prompt safe to pass as an argument. Not every program supports "--", so a space is
// put before a prompt that starts like an option or like an @file of options.
func promptArgument(prompt, program string, windows bool) (string, error) {
	limit, optionPrefixes := MaxArgument, "-+@"
	if windows {
		limit, optionPrefixes = MaxWindowsArgument, optionPrefixes+"/"
	}
	switch extension := strings.ToLower(filepath.Ext(program)); {
	case windows && (extension == ".bat" || extension == ".cmd"):
		return "", errors.New("it is a batch file, whose arguments pass through a shell")
	case len(prompt) > limit:
		return "", fmt.Errorf("the prompt is over the limit of %d KiB", limit>>10)
	case strings.ContainsRune(prompt, 0):
		return "", errors.New("the prompt holds a NUL character")
	case strings.IndexAny(prompt, optionPrefixes) == 0:
		return " " + prompt, nil
	}
	return prompt, nil
}

// buildPrompt returns the prompt, with the turn's history before it and the paths of its files after it.
func buildPrompt(turn agent.Turn) string {
	if len(turn.History) == 0 && len(turn.Files) == 0 {
		return turn.Prompt
	}
	var text strings.Builder
	if len(turn.History) > 0 {
		text.WriteString("The conversation so far:\n\n")
		for _, earlier := range turn.History {
			fmt.Fprintf(&text, "<user>\n%s\n</user>\n<assistant>\n%s\n</assistant>\n", earlier.Prompt, earlier.Answer)
		}
		text.WriteString("\nThe new message:\n\n")
	}
	text.WriteString(turn.Prompt)
	if len(turn.Files) > 0 {
		text.WriteString("\n\nAttached files:")
		for _, file := range turn.Files {
			fmt.Fprintf(&text, "\n- %q: %s", file.Name, file.Path)
		}
	}
	return text.String()
}
