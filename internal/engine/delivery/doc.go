// Package delivery sends stored messages to chats, and retries until the platform confirms them.
// Streaming, splitting, rate limiting, retries and fallbacks are implemented here once, for all platforms.
// The guarantees are in docs/reference/delivery.md.
//
// Terms:
//   - A message is live while its run is still writing it, and due once it has its final text.
//   - A part is one platform message. A long text is split into several parts.
//   - A bubble is a platform message that can be updated in place, and a frame is one update.
//     A draft is a frame that shows a live message. The closing frame has the final text.
//   - A key is an idempotency key. A platform that supports keys shows a repeated request only once.
//   - An attempt is one request to the platform. It is confirmed, refused or unconfirmed. An unconfirmed
//     attempt may have taken effect.
//
// Each chat has a queue (queue.go), which makes one attempt at a time. Attempts are made in send.go and
// draft.go. Failures are handled in retry.go and outage.go, and restarts in resume.go.
package delivery
