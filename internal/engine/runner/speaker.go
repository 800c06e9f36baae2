package runner

import "regexp"

var speakerLine = regexp.MustCompile(`(?i)(^|[\n\r\v\f\x{85}\x{2028}\x{2029}])([\p{Zs}\p{Cf}\t]*)([\[［【][\p{Zs}\p{Cf}]*from\b)`)

// withSpeaker puts a line above a prompt that says who in a group wrote it.
func withSpeaker(speaker, prompt string) string {
	if speaker == "" {
		return prompt
	}
	return "[From " + speaker + "]\n" + escapeSpeakerLines(speaker, prompt)
}

// escapeSpeakerLines marks each line of a speaker's text that looks like the line of withSpeaker, so that one
// person cannot speak as another.
func escapeSpeakerLines(speaker, text string) string {
	if speaker == "" {
		return text
	}
	return speakerLine.ReplaceAllString(text, `$1$2(quoted) $3`)
}
