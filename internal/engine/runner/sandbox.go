package runner

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"errand/internal/agent"
	"errand/internal/host/sandbox"
)

// agentSandbox returns the sandbox of a turn. It can read the files that were sent in its conversation.
func (a *attempt) agentSandbox(turn agent.Turn) (*sandbox.Policy, error) {
	dir := turn.Dir
	if a.isInPrivateDir(dir) {
		dir = a.privateDir()
	}
	policy, err := a.deps.Sandbox.ForAgent(a.task.Turn.Agent, dir, a.task.Sandbox)
	if policy = a.withCheckoutReads(policy, dir); policy == nil {
		return nil, err
	}
	if a.run.Origin.ReplyTo != nil {
		// Until a chat has sent a file, its turns can share a process with other chats.
		if folder := a.deps.Files.ChatFolder(a.run.Origin); isDir(folder) {
			if policy = policy.WithAttachments(folder); a.isTurn {
				return policy, nil
			}
		}
	}
	for _, file := range turn.Files {
		policy = policy.WithAttachments(file.Path)
	}
	return policy, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// noteSandbox adds to the trace what the sandbox has blocked.
func (a *attempt) noteSandbox(policy *sandbox.Policy) {
	if a.isHandedOver() {
		return
	}
	for _, note := range policy.Notes() {
		a.note("%s", note)
	}
}

// explain adds the sandbox's limits to the error of a child, unless Errand stopped the child itself.
func explain(ctx context.Context, policy *sandbox.Policy, err error) error {
	if ctx.Err() != nil || errors.Is(err, exec.ErrNotFound) || errors.Is(err, agent.ErrBadSetting) {
		return err
	}
	return policy.Explain(err)
}
