package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/identity"
	"errand/internal/core/message"
	"errand/internal/core/run"
	"errand/internal/engine/policy"
)

// A Transcriber turns a voice message into text.
type Transcriber interface {
	Transcribe(ctx context.Context, voice message.File) (string, error)
}

// receive downloads the run's attachments, and transcribes its voice messages if it can.
func (a *attempt) receive(ctx context.Context) run.Input {
	finish := run.Finish{Attempt: a.task.Attempt}
	var transcriber Transcriber
	if a.deps.Transcriber != nil && a.task.Receive.Transcribe {
		transcriber = a.deps.Transcriber()
	}
	for _, attachment := range a.run.Origin.Attachments {
		file, err := a.deps.Files.Attachment(ctx, a.run.Origin, attachment)
		if err != nil {
			return a.failure(err)
		}
		switch {
		case attachment.Voice && transcriber != nil:
			text, err := transcriber.Transcribe(ctx, file)
			if err != nil {
				return a.failure(fmt.Errorf("transcribe the voice message: %w", err))
			}
			finish.Transcripts = append(finish.Transcripts, run.Transcript{Text: a.mask(text), Quoted: attachment.Quoted})
		case a.task.Receive.NeedsText:
			return a.failure(agent.ErrNoAudio)
		case !a.isTurn:
			finish.Files = append(finish.Files, file)
		}
	}
	return finish
}

// turnFiles returns the files that go with a turn's prompt.
func (a *attempt) turnFiles(ctx context.Context, traits agent.Traits) (files []agent.File, err error) {
	if !a.isTurn {
		return a.stepFiles()
	}
	for _, attachment := range a.run.Attachments() {
		file, err := a.deps.Files.Attachment(ctx, a.run.Origin, attachment)
		if err != nil {
			return nil, err
		}
		if attachment.Voice && !traits.TakesAudio {
			return nil, agent.ErrNoAudio
		}
		files = append(files, agent.File{Name: file.Name, MediaType: file.MediaType, Path: file.Path, Voice: attachment.Voice})
	}
	return files, nil
}

// stepFiles returns this node's copies of the files that a flow's step may read.
func (a *attempt) stepFiles() (files []agent.File, err error) {
	for _, stored := range a.task.Files {
		file, err := a.deps.Files.Fetch(stored)
		if err != nil {
			return nil, fmt.Errorf("get the run's file %s: %w", stored.Name, err)
		}
		files = append(files, agent.File{Name: file.Name, MediaType: file.MediaType, Path: file.Path})
	}
	return files, nil
}

// keepFiles stores copies of the files that a successful step names under keep. They may end up in a chat, so the
// rules for sending apply.
func (a *attempt) keepFiles(finish run.Finish, dir string) run.Finish {
	if finish.Error != "" || a.isHandedOver() {
		return finish
	}
	rules := policy.Policy{
		Effects: []agent.Effect{agent.Read}, Dir: dir,
		Protected: a.protected(dir), DirTemplates: a.job.runner.settings.Load().dirTemplates,
	}
	for _, pattern := range a.task.Keep {
		paths, err := matchFiles(dir, pattern)
		if err != nil {
			finish.Files, finish.Error = nil, a.failure(fmt.Errorf("keep %.200s: %w", pattern, err)).Error
			return finish
		}
		for _, path := range paths {
			file, err := a.storeCopy(rules, path)
			if err == nil && len(finish.Files) == run.MaxStepFiles {
				err = fmt.Errorf("a step can keep at most %d files", run.MaxStepFiles)
			}
			if err != nil {
				finish.Files, finish.Error = nil, a.failure(fmt.Errorf("keep %s: %w", filepath.Base(path), err)).Error
				return finish
			}
			if !slices.Contains(finish.Files, file) {
				finish.Files = append(finish.Files, file)
			}
		}
	}
	return finish
}

// matchFiles returns the paths that a pattern names. A pattern with wildcards matches only visible files that are
// not empty, and may match none. One that would miss the files that it means is an error.
func matchFiles(dir, pattern string) (paths []string, err error) {
	path := pattern
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, pattern)
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) || !strings.ContainsAny(pattern, "*?[") {
		return []string{path}, nil
	}
	relative, _ := filepath.Rel(dir, path)
	if !filepath.IsLocal(relative) {
		return nil, errors.New("it is outside the step's folder; set the step's dir")
	}
	if strings.Contains(pattern, "**") {
		return nil, errors.New("** is not supported; give a pattern for each depth, such as out/*.png and out/*/*.png")
	}
	matches, err := fs.Glob(os.DirFS(dir), filepath.ToSlash(relative))
	for _, match := range matches {
		path := filepath.Join(dir, match)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Size() > 0 && !strings.Contains("/"+match, "/.") {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// storeCopy stores a copy of a file that the rules allow to be sent.
func (a *attempt) storeCopy(rules policy.Policy, path string) (message.File, error) {
	file, err := rules.OpenToSend(path)
	if err != nil {
		return message.File{}, err
	}
	defer file.Close()
	_, stored, err := a.deps.Files.Put(identity.Owner().Person, filepath.Base(path), &secretGuard{from: file, mask: a.deps.Redactor.Stream()})
	return stored, err
}
