package keeper

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	win "golang.org/x/sys/windows"
)

// SideIn and SideOut are how a child's arguments name its side pipes. The keeper replaces them with handles.
const (
	SideIn  = "<side in>"
	SideOut = "<side out>"
)

// Serve runs a keeper inside Errand's process, because Windows ends Errand's children with Errand in any case.
func Serve(to io.ReadWriteCloser) {
	defer to.Close()
	conn, frames := pipe{to}, NewReader(to)
	if k := start(conn, frames, Extension{}); k != nil {
		k.run(conn, frames, nil, make(chan os.Signal))
	}
}

type pipe struct{ io.ReadWriteCloser }

func (p pipe) sendVersion() error {
	_, err := p.Write([]byte{Version})
	return err
}

func spawn(command Command, files []*os.File, _ string) (process, error) {
	job, err := win.CreateJobObject(nil, nil)
	if err != nil {
		return process{}, fmt.Errorf("create a job object: %w", err)
	}
	t := &tree{job: job}
	attr := &os.ProcAttr{Dir: command.Dir, Env: command.Env, Files: files[:3], Sys: &syscall.SysProcAttr{CreationFlags: win.CREATE_NEW_PROCESS_GROUP}}
	for i, file := range files[3:] { // Windows passes handles, not numbered descriptors.
		attr.Sys.AdditionalInheritedHandles = append(attr.Sys.AdditionalInheritedHandles, syscall.Handle(file.Fd()))
		for n, arg := range command.Args {
			command.Args[n] = strings.ReplaceAll(arg, []string{SideIn, SideOut}[i], fmt.Sprint(file.Fd()))
		}
	}
	started, err := os.StartProcess(command.Path, command.Args, attr)
	if err != nil {
		t.release()
		return process{}, err
	}
	if err := t.adopt(started.Pid); err != nil {
		_ = started.Kill()
		_, _ = started.Wait()
		t.release()
		return process{}, fmt.Errorf("put it in a job object: %w", err)
	}
	exited := make(chan Exit, 1)
	go func() {
		state, _ := started.Wait() // a nil state reads as the code -1
		exited <- Exit{Code: state.ExitCode(), Status: state.String()}
	}()
	return process{pid: started.Pid, tree: t, exited: exited}, nil
}
