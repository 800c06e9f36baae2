package forge

// gitlabPrivate is the visibility_level of a project that only its members can see.
const gitlabPrivate = 0

// PublicWriters reads the payload of any forge's hook, with no channel. It returns the Sender and the Authors of its
// channel.Event, or nothing if the payload is of another kind or its repository says that it is private.
func PublicWriters(name string, payload []byte) (sender string, authors []string) {
	var p struct {
		Kind       string `json:"object_kind"`
		Sender     restName
		Repository struct{ Private bool }
		Project    struct {
			Visibility *int `json:"visibility_level"`
		}
	}
	_ = decodePayload(payload, &p) // Anything else is no forge's payload.
	var e event
	switch level := p.Project.Visibility; {
	case p.Kind != "" && (level == nil || *level != gitlabPrivate):
		e, _ = new(gitlab).parseEvent(name, payload)
	case p.Sender.Login != "" && !p.Repository.Private:
		e, _ = new(restAPI).parseEvent(name, payload)
	}
	if e.repo == "" {
		return "", nil
	}
	return e.sender, e.authors
}
