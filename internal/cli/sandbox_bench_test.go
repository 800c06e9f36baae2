package cli_test

import (
	"log/slog"
	"testing"

	"errand/internal/config"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
)

// BenchmarkSpawn runs a program that does nothing, without a sandbox and in this machine's strongest one.
// It is in this package because a confined start executes the binary again, and this test binary has all of Errand's packages.
func BenchmarkSpawn(b *testing.B) {
	dir := b.TempDir()
	cfg := &config.Config{Workspace: b.TempDir(), Data: b.TempDir(), Agents: map[string]*config.Agent{"coder": {Dir: dir}}}
	manager := sandbox.New(cfg.Data, nil, slog.New(slog.DiscardHandler))
	manager.Configure(cfg, sandbox.Options{Secrets: []string{cfg.Data}, Agents: []string{"coder"}})
	confined, err := manager.ForAgent("coder", dir, nil)
	if err != nil {
		b.Fatal(err)
	}
	b.Log(confined.Describe())
	procs, err := proc.Open(b.TempDir(), 1)
	if err != nil {
		b.Fatal(err)
	}
	defer procs.Close()
	for name, policy := range map[string]*sandbox.Policy{"off": nil, "confined": confined} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				process, err := procs.Start(b.Context(), proc.Spec{Argv: []string{"true"}, Dir: dir, Sandbox: policy})
				if err != nil {
					b.Fatal(err)
				}
				if exit := process.Wait(); exit.Code != 0 {
					b.Fatal(exit.Status)
				}
			}
		})
	}
}
