package hermes

// SetDefaultPort keeps a test away from the port of a real Hermes.
func (a *Agent) SetDefaultPort(port int) { a.connector.finder.port = port }

var UnreadText = unreadText
