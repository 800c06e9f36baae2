package proc

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"errand/internal/host/keeper"
	"errand/internal/host/sandbox/helper"
)

// recordPrefix starts the name of a record's file, and of the process's temporary folder.
const recordPrefix = "errand-"

// A processState is what the next Errand needs to take a process over. The next release reads it too.
type processState struct {
	Capped  bool            `json:"capped,omitempty"`
	Sandbox json.RawMessage `json:"sandbox,omitempty"`
}

// launch starts a keeper, and waits until it has started the program.
func (p *Process) launch(program string, spec Spec, env map[string]string) (err error) {
	s := p.supervisor
	if p.record, err = newRecord(s.dir, env["TMPDIR"]); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			p.sandbox.Close()
			p.record.Remove()
		}
	}()
	for _, name := range tempVariables() {
		env[name] = p.record.Temp
	}
	plan := keeper.Plan{
		Command: keeper.Command{Path: program, Args: spec.Argv, Dir: spec.Dir, Env: toEnvList(env)},
		Record:  p.record, SidePipes: spec.SidePipes, Job: spec.Job,
		Handover: s.Handover, LeaseFile: s.leaseFile, Holds: s.held != nil, Limits: s.keeperLimits,
	}
	if spec.Input != nil {
		plan.Input = append([]byte{}, *spec.Input...)
	}
	if spec.Prepare != nil {
		more, err := spec.Prepare(Setup{Temp: p.record.Temp, In: keeper.SideIn, Out: keeper.SideOut})
		if err != nil {
			return err
		}
		plan.Args = slices.Concat(spec.Argv, more)
	}
	if p.sandbox, err = spec.Sandbox.Wrap(&plan.Command, p.record.Temp); err != nil {
		return err
	}
	defer plan.Listener.Close()
	state, _ := json.Marshal(processState{p.capped, p.sandbox.State()}) // both fields always encode
	if err := p.record.Append(keeper.Record{State: state}); err != nil {
		return fmt.Errorf("record the process: %w", err)
	}

	if p.link, err = startKeeper(&plan, spec.Service, s.held); err != nil {
		return fmt.Errorf("start its keeper: %w", err)
	}
	_ = p.link.send(keeper.JSONFrame(keeper.KindPlan, plan.Convert(helper.Escape))) // greet reports a keeper that is gone
	if p.hello, err = p.link.greet(); err != nil {
		err = fmt.Errorf("its keeper did not answer: %w", err)
		s.clearAway(readRecord(p.record.File), spec.Job != "")
	} else if p.hello.Error != "" {
		err = errors.New(p.hello.Error)
	}
	if err != nil {
		p.link.close()
		p.link.wait(false)
	}
	return err
}

// newRecord writes a record in dir, and then creates the temporary folder in tempRoot, or else in the
// system's temporary folder.
func newRecord(dir, tempRoot string) (keeper.Record, error) {
	// The name is short because a socket's whole path must fit in about 100 bytes.
	name := recordPrefix + rand.Text()[:13]
	temp, err := filepath.Abs(filepath.Join(cmp.Or(tempRoot, os.TempDir()), name))
	if err != nil {
		return keeper.Record{}, err
	}
	r := keeper.Record{File: filepath.Join(dir, name), Temp: temp}
	if err := r.Append(keeper.Record{Temp: temp}); err != nil {
		_ = os.Remove(r.File)
		return keeper.Record{}, fmt.Errorf("record the process: %w", err)
	}
	if err := os.Mkdir(temp, 0o700); err != nil {
		_ = os.Remove(r.File)
		return keeper.Record{}, fmt.Errorf("make its temporary folder: %w", err)
	}
	return r, nil
}
