//go:build race

package delivery_test

// A storm costs several times as much under the race detector, which needs only one on each platform.
func init() { *seeds = 1 }
