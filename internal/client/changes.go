package client

// Changes is what a conversation or a run has changed in a checkout, file by file.
type Changes struct {
	Project string `json:"project,omitempty" doc:"Absent if there is no checkout."`
	Branch  string `json:"branch,omitempty"`

	Files   []ChangedFile `json:"files" nullable:"false" doc:"The first 5,000, ordered by path."`
	Count   int           `json:"count" doc:"The number of all changed files."`
	Added   int           `json:"added" doc:"Lines, in all files."`
	Deleted int           `json:"deleted"`
	Total   bool          `json:"total" doc:"True if these are all changes of the checkout, and so what /push would send."`

	Conversation string `json:"conversation,omitempty" doc:"The conversation in which you can send /undo, /push and /pr for this checkout."`
	State        string `json:"state,omitempty" doc:"Identifies what the checkout has now. Send it with those commands, as reviewed."`
	UndoRun      string `json:"undo_run,omitempty" doc:"The run whose change /undo would take back."`
	Unpushed     bool   `json:"unpushed" doc:"True if the checkout has files or commits that were not pushed."`
	HasForge     bool   `json:"has_forge" doc:"True if the project can have pull requests."`

	Checkouts []RunCheckout `json:"checkouts,omitempty" doc:"All that a run has changed, if there are several. By default, the files are those of the first."`
}

// A RunCheckout is one of a run's checkouts.
type RunCheckout struct {
	ID   string `json:"id"`
	Step string `json:"step" doc:"The first step that has changed it."`
}

// A ChangedFile is the change of one file.
type ChangedFile struct {
	Path    string `json:"path"`
	OldPath string `json:"old_path,omitempty" doc:"Where a renamed file was."`
	Status  string `json:"status" enum:"added,deleted,modified,renamed"`
	Mode    string `json:"mode,omitempty" doc:"Its git mode, such as 100755, if that has changed, or if a new file is not an ordinary one."`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
	Binary  bool   `json:"binary,omitempty"`
	Hunks   string `json:"hunks,omitempty" doc:"The patch from its first @@ line on. Absent if no line has changed, or past the size limit."`
}
