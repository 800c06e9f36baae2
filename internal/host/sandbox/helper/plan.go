// Package helper is the code that runs between a keeper and a confined program on Linux. Start runs
// Errand's binary again under another name. This package's init function then takes over: it reads a
// Plan, confines itself, and starts the program.
//
// Import only small packages here. Go initializes this package as soon as its imports are ready, and
// every package that is initialized earlier delays each confined start. That is why this package uses
// path and not path/filepath, which Go initializes late.
package helper

// A Plan tells the helper what to run, and what the program may reach.
type Plan struct {
	// Program is empty for a trial, which only sets up the sandbox.
	Program, Dir string
	Args, Env    []string

	// Namespaces selects the namespace tier. Otherwise Landlock's file rules are used.
	Namespaces bool
	// ABI is the version of Landlock to use, or 0 for none.
	ABI int
	// Rules are sorted so that a folder comes before the paths inside it.
	Rules []Rule
	// Links are the symbolic links that must exist for the rules' usual names to work.
	Links []Link
	// Ports are loopback ports to listen on in a private network. The listeners are sent with ready.
	Ports []int

	// UID and GID are Errand's own.
	UID, GID int
	// Protected holds the process ids of Errand and of the program's keeper.
	Protected []int
}

// A Rule gives one kind of access to a path and all that is below it. The path has no symbolic link
// among its folders.
type Rule struct {
	Path   string
	Access Access
	// Reserved means that a placeholder is created if the path does not exist, so that the program
	// cannot create it.
	Reserved bool
}

// An Access is what a Rule allows.
type Access int

// The kinds of access. The last three restrict a path inside a writable folder.
const (
	Read Access = iota
	Write
	// Lock makes a path read-only.
	Lock
	// Hide makes a file unreadable, and a folder empty.
	Hide
	// Blank makes a file empty. It suits files that tools read by habit, such as .env.
	Blank
)

// A Link is a symbolic link.
type Link struct{ Path, Target string }
