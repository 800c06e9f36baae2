// Package e2e tests the real binary from outside: through its commands, its API and chat platforms
// on loopback, with real kills. It has no code besides its tests.
package e2e
