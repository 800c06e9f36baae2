// Package e2e tests the real binary through its commands, its API and fake chat platforms on loopback. The
// tests also kill and restart it. The package has only test files.
package e2e
