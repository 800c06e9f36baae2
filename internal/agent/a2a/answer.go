package a2a

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"errand/internal/agent"
)

// maxArtifacts is how many artifacts a task may have.
const maxArtifacts = 1000

var errTooLarge = fmt.Errorf("its artifacts are over the limit of %d MiB, or of %d in number", maxContent>>20, maxArtifacts)

// An answer turns a task's artifacts into the text and the files of a turn.
type answer struct {
	host      agent.Host
	artifacts []*artifact
	// sent is the text that the host has. diverged means that the artifacts no longer begin with it.
	sent     strings.Builder
	diverged bool
	// progress is the latest message about the work.
	progress *sdk.Message
	// err is set when a limit is passed.
	err error
}

type artifact struct {
	id    sdk.ArtifactID
	text  strings.Builder
	files []file
	size  int
}

type file struct {
	name string
	data []byte
}

// add appends parts, and returns their text. Bytes with the name of the last file, or with no name and no type,
// are the next piece of that file.
func (a *artifact) add(parts sdk.ContentParts, name string) string {
	start := a.text.Len()
	for _, part := range parts {
		if part == nil {
			continue
		}
		data, last := part.Raw(), len(a.files)-1
		text := partText(part)
		switch {
		case len(data) == 0 && part.Text() == "" && text != "" && a.text.Len() > 0:
			a.text.WriteString("\n\n" + text)
		case len(data) == 0:
			a.text.WriteString(text)
		case last >= 0 && (part.Filename == a.files[last].name || part.Filename+part.MediaType == ""):
			a.files[last].data = append(a.files[last].data, data...)
		default:
			a.files = append(a.files, file{cmp.Or(part.Filename, name, "file"), data})
		}
		a.size += len(text) + len(data)
	}
	return a.text.String()[start:]
}

// partText returns a part as Markdown. Errand does not download a file that is given by its URL.
func partText(part *sdk.Part) string {
	switch content := part.Content.(type) {
	case sdk.Data:
		text, _ := json.Marshal(content.Value) // It was decoded from JSON.
		return string(text)
	case sdk.URL:
		return strings.TrimSpace(part.Filename + " " + string(content))
	}
	return part.Text()
}

func messageText(message *sdk.Message) string {
	if message == nil {
		return ""
	}
	return new(artifact).add(message.Parts, "")
}

func (a *answer) replaceAll(artifacts []*sdk.Artifact) {
	if len(artifacts) == 0 { // Some agents leave out of a task what they have streamed.
		return
	}
	a.artifacts = nil
	for _, from := range artifacts[:min(len(artifacts), maxArtifacts+1)] {
		if from != nil {
			a.artifacts = append(a.artifacts, &artifact{id: from.ID})
			a.artifacts[len(a.artifacts)-1].add(from.Parts, from.Name)
		}
	}
	a.checkSize()
	a.sendRest(false)
}

func (a *answer) update(from *sdk.Artifact, appends bool) {
	if from == nil {
		return
	}
	i := slices.IndexFunc(a.artifacts, func(known *artifact) bool { return known.id == from.ID })
	if i < 0 {
		i, a.artifacts = len(a.artifacts), append(a.artifacts, &artifact{id: from.ID})
	} else if !appends {
		a.artifacts[i] = &artifact{id: from.ID}
	}
	hadText := a.artifacts[i].text.Len() > 0
	text := a.artifacts[i].add(from.Parts, from.Name)
	a.checkSize()
	switch {
	case !hadText:
		a.sendRest(false)
	case i < len(a.artifacts)-1:
		a.diverged = true
	case !a.diverged:
		a.send(text)
	}
}

func (a *answer) checkSize() {
	size := 0
	for _, artifact := range a.artifacts {
		size += artifact.size
	}
	if size > maxContent || len(a.artifacts) > maxArtifacts {
		a.err = errTooLarge
	}
}

func (a *answer) send(text string) {
	if text != "" && a.err == nil {
		a.sent.WriteString(text)
		a.host.Observe(agent.Text(text))
	}
}

// sendRest sends the text that the host lacks, and takes back what has been replaced. If there are several
// artifacts, it does that only at the end, because they may change in turns.
func (a *answer) sendRest(final bool) {
	var texts []string
	for _, artifact := range a.artifacts {
		if artifact.text.Len() > 0 {
			texts = append(texts, artifact.text.String())
		}
	}
	rest, continues := strings.CutPrefix(strings.Join(texts, "\n\n"), a.sent.String())
	if a.diverged = !continues && !final && len(texts) > 1; a.diverged {
		return
	}
	if !continues {
		a.host.Observe(agent.TextRetracted{})
		a.sent.Reset()
	}
	a.send(rest)
}

// addProgress reports a message about the work, unless it is the last one again.
func (a *answer) addProgress(message *sdk.Message) {
	if message == nil || a.progress != nil && a.progress.ID == message.ID && messageText(a.progress) == messageText(message) {
		return
	}
	a.progress = message
	a.host.Observe(agent.Thought(messageText(message) + "\n"))
}

// complete sends the rest of the answer. If the artifacts have no text, the task's last message is the answer.
func (a *answer) complete(last *sdk.Message) error {
	if slices.ContainsFunc(a.artifacts, func(a *artifact) bool { return a.text.Len() > 0 }) {
		a.addProgress(last)
	} else if last = cmp.Or(last, a.progress); last != nil {
		a.artifacts = append(a.artifacts, new(artifact))
		a.artifacts[len(a.artifacts)-1].add(last.Parts, "")
	}
	a.sendRest(true)
	for _, artifact := range a.artifacts {
		for _, f := range artifact.files {
			mention, err := a.host.SaveFile(f.name, f.data)
			if err != nil {
				return fmt.Errorf("keep its file %.100q: %w", f.name, err)
			}
			if a.sent.Len() > 0 {
				mention = "\n\n" + mention
			}
			a.send(mention)
		}
	}
	return nil
}
