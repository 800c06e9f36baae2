package preset

import "regexp"

// resumeOptions holds what follows a product's name in the command that opens one of its sessions.
var resumeOptions = map[string]string{"claude": "--resume", "codex": "resume", "gemini": "--resume", "opencode": "--session", "qwen": "--resume"}

// plainSessionID matches an id that no program reads as an option. The id comes from the agent.
var plainSessionID = regexp.MustCompile(`^\w[\w-]*$`)

// ResumeCommand returns the command that opens a session in the own terminal of a preset's product, or nil.
func ResumeCommand(name, session string) []string {
	if resumeOptions[name] == "" || !plainSessionID.MatchString(session) {
		return nil
	}
	return []string{name, resumeOptions[name], session}
}
