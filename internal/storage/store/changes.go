package store

// A Change says what a commit has changed. It holds only an id, and whoever gets it reads the rows.
type Change struct {
	Kind ChangeKind
	ID   string
}

// A ChangeKind says what a Change's id names. Nodes ignore a kind that they do not know.
type ChangeKind string

// The kinds of change. Only the first matters on one machine.
const (
	// Watched wakes those who have passed the id to Events.Watch.
	Watched              ChangeKind = "watched"
	MessageStored        ChangeKind = "message"
	PreviewStored        ChangeKind = "preview"
	QueueWoken           ChangeKind = "queue"
	ConversationReleased ChangeKind = "release"
	RunEnded             ChangeKind = "ended"
	ScheduleChanged      ChangeKind = "schedule"
	ScheduleFailed       ChangeKind = "failed"
	// PeopleChanged names a person who was changed, or who has lost a token or a session.
	PeopleChanged ChangeKind = "people"
)

func (t *tx) announce(kind ChangeKind, id string) { t.changes = append(t.changes, Change{kind, id}) }
