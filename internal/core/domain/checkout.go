package domain

import "time"

// A Checkout is the stored state of one private working copy of a project.
type Checkout struct {
	ID string `json:"-"`
	// Version counts the saves. A save of an older version is refused.
	Version int64     `json:"-"`
	Used    time.Time `json:"-"`

	Project string `json:"project"`
	// Person is the name of who used it first, and LastRun the id of the run that used it last.
	Person  string `json:"person"`
	LastRun string `json:"last_run"`
	Branch  string `json:"branch"`
	// Base is the branch that it started from. It is empty if the repository had no commit.
	Base    string `json:"base"`
	UsesLFS bool   `json:"lfs,omitempty"`
	// Pull is set if the checkout is for an open pull request.
	Pull FollowedPull `json:"pull,omitzero"`
	// Folder names its folder, if that is not the ID. A spare's folder is made before the ID is known.
	Folder string `json:"folder,omitempty"`
	// Copy identifies the folder that is up to date. Any other, such as an older one on another node, is made again.
	Copy string `json:"copy"`

	// Start has the files after the setup, and Base's commit as its Head. Current is the latest state. Stored is the
	// latest whose objects the database has, in StoredBytes bytes.
	Start       Snapshot `json:"start"`
	Current     Snapshot `json:"current"`
	Stored      Snapshot `json:"stored"`
	StoredBytes int64    `json:"stored_bytes,omitempty"`

	// Working names the step that is using it. The changes that are found meanwhile are that step's.
	Working StepID `json:"working,omitzero"`
	// Changes can be undone, from the last to the first.
	Changes []Change `json:"changes,omitempty"`
	// Undo is the latest undo.
	Undo *Undo `json:"undo,omitempty"`
	// Notices wait for the agent's next prompt.
	Notices []string `json:"notices,omitempty"`

	// Pushed is the commit that Errand has pushed last. Foreign is the latest one on Branch that someone else pushed.
	Pushed  string `json:"pushed,omitempty"`
	Foreign string `json:"foreign,omitempty"`
	// PushedTree is the Tree of the snapshot that was pushed.
	PushedTree string `json:"pushed_tree,omitempty"`
}

// HasUnpushedWork reports whether the checkout has files or commits that its repository lacks.
func (c Checkout) HasUnpushedWork() bool {
	isAt := func(tree, head string) bool { return c.Current.Tree == tree && c.Current.Head == head }
	return !isAt(c.Start.Tree, c.Start.Head) && !isAt(c.PushedTree, c.Pushed)
}

// A FollowedPull is a pull request as its checkout last saw it.
type FollowedPull struct {
	// Tip is its last commit. The checkout of a fork's pull request does not have that commit's files.
	Tip      string `json:"tip"`
	FromFork bool   `json:"fork,omitempty"`
}

// A Snapshot is the state of a checkout, as ids of git objects.
type Snapshot struct {
	// Tree has the exact bytes of every file that is not ignored.
	Tree string `json:"tree"`
	// Head is the commit that is checked out, and Ref is its branch. Either may be empty.
	Head string `json:"head,omitempty"`
	Ref  string `json:"ref,omitempty"`
	// Commit has Tree, and descends from Head and from the snapshot before.
	Commit string `json:"commit,omitempty"`
}

// A StepID names one step of one run.
type StepID struct {
	Run  string `json:"run"`
	Path string `json:"path"`
}

// A Change is what one step did to a checkout.
type Change struct {
	By     StepID   `json:"by"`
	Before Snapshot `json:"before"`
	After  Snapshot `json:"after"`
}

// An Undo takes back a Change.
type Undo struct {
	Of Change `json:"of"`
	// By is the step that asked for it, unless an agent did. IsPending means that the files may not show it yet.
	By        StepID `json:"by,omitzero"`
	IsPending bool   `json:"pending,omitempty"`
}
