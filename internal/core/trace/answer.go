package trace

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// An Answer puts together what an agent says in one turn. Tool calls divide it into sections. It keeps every
// section, except one that only announces the tool call after it. The zero value is empty.
type Answer struct {
	text strings.Builder
	// last is the offset of the last section.
	last      int
	afterTool bool
}

// StartTool records a tool call. The next text begins a new section.
func (a *Answer) StartTool() { a.afterTool = true }

// Add appends a piece of text, and returns the text by which the answer has grown. replaced means that the
// piece has begun a new section in place of an announcement.
func (a *Answer) Add(piece string) (added string, replaced bool) {
	if !a.afterTool {
		a.text.WriteString(piece)
		return piece, false
	}
	if strings.TrimSpace(piece) == "" {
		return "", false
	}
	kept := a.Kept()
	if replaced = len(kept) < a.text.Len(); replaced {
		a.text.Reset()
		a.text.WriteString(kept)
	}
	gap := ParagraphBreak(kept)
	added, a.last, a.afterTool = gap+strings.TrimLeft(piece, "\r\n"), len(kept)+len(gap), false
	a.text.WriteString(added)
	return added, replaced
}

// String returns the answer if the turn ends now.
func (a *Answer) String() string { return a.text.String() }

// Last returns the text after the last tool call or, if there is none, the text before that call.
func (a *Answer) Last() string { return a.String()[a.last:] }

// Kept returns the part of the answer that stays if a tool call and more text follow.
func (a *Answer) Kept() string {
	if last := strings.TrimSpace(a.Last()); last == "" || isAnnouncement(last) {
		return a.String()[:a.last]
	}
	return a.String()
}

// ParagraphBreak returns the line breaks that must follow text, so that a new paragraph begins.
func ParagraphBreak(text string) string {
	if text == "" {
		return ""
	}
	return "\n\n"[min(2, len(text)-len(strings.TrimRight(text, "\n"))):]
}

const maxAnnouncement = 100 // characters

// announcement matches one clause in which the speaker says what they do next, in English or Chinese.
var announcement = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?i:(?:ok|okay|sure|now|next|first|then)[,.!]? |(?:好的|好|现在|首先|接下来)[，。]?)*(?:` +
		`(?i:let me|let['’]s|I['’]ll|I will|I['’]m going to) (?:[^\n.!?,;:—]|[.:]\S)+|` +
		`(?i:checking|looking|reading|searching|working|one moment)(?: [\w./-]+){0,2}|` +
		`(?:让我|我来|我先|我去|我将|我查|我看|正在)[^\n。！？，；：]+` +
		`)(?:[.:…。：]|\.\.\.)?$`)
})

// statement matches a word that makes such a clause say more: a refusal, a reason, a condition, a warning or a loss.
var statement = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:not|no|never|without|instead|but|because|since|although|unless|even|` +
		`know|warn|note that|assume|need|skip|ignore|leave|drop|delete|remove|overwrite|wipe|erase|discard|force)\b|n['’]t\b|` +
		`不|没|但|因为|如果|提醒|注意|假设|跳过|忽略|删|覆盖|清空|丢弃|强制`)
})

// isAnnouncement reports whether a section only announces a tool call, as "Let me read the file." does. In
// doubt it says no, because such a section is left out of the answer.
func isAnnouncement(section string) bool {
	return len(section) <= 4*maxAnnouncement && utf8.RuneCountInString(section) <= maxAnnouncement &&
		announcement().MatchString(section) && !statement().MatchString(section)
}
