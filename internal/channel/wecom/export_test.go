package wecom

// SetQueueBytes sets how many bytes may wait to be stored. Listen must not be running.
func (c *Channel) SetQueueBytes(bytes int) { c.queue.MaxBytes = bytes }
